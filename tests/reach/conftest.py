import pytest

from tests.reach.site import Site


@pytest.fixture
def site():
    with Site() as started:
        yield started


@pytest.fixture
def other():
    with Site() as started:
        yield started
