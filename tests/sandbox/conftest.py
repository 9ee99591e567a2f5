import pytest

from tests.sandbox.backends import FAST, SLOW, Backend, slow


@pytest.fixture(params=[*FAST, *slow(*SLOW)])
def backend(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def bubblewrap():
    return Backend({"sandbox": {"backend": "bubblewrap"}})
