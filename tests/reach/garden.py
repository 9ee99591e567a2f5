"""What the tests of mail keep doing."""


def settle(world):
    """Until no creature is at work, and no letter that could be delivered is left."""
    while True:
        before = world.inside(world.host.services.journal.latest)
        world.inside(world.host.supervisor.tick)
        world.advance(0)
        if before == world.inside(world.host.services.journal.latest):
            return


def letters(world, *fields):
    return [tuple(each[name] for name in fields) for each in world.get("mail", limit=1000)]


def refused(world, tool, creature="ada", /, **arguments):
    result = world.tool(tool, creature, **arguments)
    assert result["failed"], result
    return result["text"]
