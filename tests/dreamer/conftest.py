import pytest

from tests.dreamer.player import Player


@pytest.fixture
def ada(world):
    return Player(world)
