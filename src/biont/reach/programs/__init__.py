"""Services and jobs: programs that go on while their creature sleeps."""
