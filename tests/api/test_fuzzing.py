import subprocess

import pytest

from tests.world import plain_environment

pytestmark = pytest.mark.slow


def run_confined(program):
    from tests.api.fuzzing import confined  # schemathesis is slow to import, and every run collects this file

    return subprocess.run(confined(program), env=plain_environment(), capture_output=True, text=True)


@pytest.mark.timeout(1200)
def test_no_request_that_the_schema_suggests_breaks_a_route():
    done = run_confined("fuzz(examples=15)")
    print(done.stdout)
    assert done.returncode == 0, done.stderr[-20_000:]


def test_a_broken_route_is_found():
    done = run_confined("from biont.api.access import Access; del Access.new_link; fuzz(1, only='/api/links')")
    assert done.returncode and "FAULT POST /api/links: 500" in done.stdout and "AttributeError" in done.stdout
