"""The dreamer's entry points. waking.py is its day, dreaming.py its night, and tools/ what it can do."""

from tools import toolbox

from biont.sdk import Json, Run


def wake(run: Run) -> Json:
    from waking import Wake

    return Wake(run).live()


def dream(run: Run) -> Json:
    from dreaming import Dream

    return Dream(run).dream()


def describe(run: Run) -> list[Json]:
    return toolbox(run).own()


def call(run: Run) -> Json:
    return toolbox(run).call(run.input["tool"], run.input["arguments"])


def test(run: Run) -> Json:
    return toolbox(run).call("run_own_tests", {})
