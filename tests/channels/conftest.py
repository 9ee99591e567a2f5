import pytest

from tests.channels.bot_api import BotApi
from tests.channels.helpers import pair, use_telegram


@pytest.fixture
def api():
    stand_in = BotApi()
    yield stand_in
    stand_in.close()
    assert not stand_in.refusals, "Telegram would have refused a request"
    assert not stand_in.displaced, "two polls were open at once"


@pytest.fixture
def unpaired(api, cold_world):
    """A host with a token and the creature ada."""
    use_telegram(cold_world, api)
    cold_world.start().spawn()
    return cold_world


@pytest.fixture
def paired(unpaired, api):
    pair(unpaired, api)
    return unpaired
