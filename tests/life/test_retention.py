import pytest

from biont.clock import DAY
from biont.gateway.scripted import call
from tests.world import Gate


def is_indexed(world, word):
    """In the word index's own pages, where a deleted word stays until they are merged."""
    pages = world.inside(lambda: world.host.services.database.all("SELECT block FROM event_words_data"))
    return any(word.encode() in page[0] for page in pages)


@pytest.mark.parametrize(("days_between", "journal_mb"), [(100, 500), (1, 0.03)])
def test_old_results_leave_the_journal_its_word_index_and_recall_even_while_it_works(world, days_between, journal_mb):
    world.configure(retention={"journal_mb": journal_mb})
    world.spawn()
    for word in ("zyxxq", "qwwvk"):
        world.now += days_between * DAY
        world.model.script += [call("bash", command=f"yes {word} | head -2500"), "Done."]
        world.ask("Print it.")
    assert is_indexed(world, "yxxq") and "zyxxq" in world.cli("recall", "ada", "zyxxq").stdout

    world.model.script.append(gate := Gate())
    message = world.send("Think for a while.")
    gate.wait()
    world.inside(world.host.upkeep.do_what_is_due)
    gate.opened.set()
    assert world.fate(message)["status"] == "answered"
    assert [each["text"][:5] for each in world.events("tool_result")] == ["qwwvk"]
    assert [each["text"] for each in world.events("said")] == ["Done."] * 3
    assert is_indexed(world, "wwvk") and not is_indexed(world, "yxxq")
    assert "zyxxq" not in world.cli("recall", "ada", "zyxxq").stdout
