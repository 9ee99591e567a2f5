import pytest

from tests.sandbox.backends import FAST, SLOW, Backend, slow
from tests.sandbox.engines import running_engine


@pytest.fixture(params=[*FAST, *slow(*SLOW)])
def backend(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def bubblewrap():
    return Backend({"sandbox": {"backend": "bubblewrap"}})


@pytest.fixture(scope="session")
def docker():
    with running_engine("docker") as engine:
        yield engine


@pytest.fixture(scope="session")
def podman():
    with running_engine("podman") as engine:
        yield engine
