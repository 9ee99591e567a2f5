"""Where the images of minds and tasks meet the rest of the host."""

import logging

from biont.errors import BiontError
from biont.evolution.service import Evolution
from biont.life import images
from biont.life.creatures import Creature
from biont.life.habitat import Habitat
from biont.life.reviews import Review
from biont.sandbox import Builder

log = logging.getLogger(__name__)


def attend_to_images(habitat: Habitat, evolution: Evolution) -> None:
    services, sandbox = habitat.services, habitat.runner.sandbox
    if not isinstance(sandbox, Builder):
        return

    async def image_of(creature: Creature) -> str | None:
        recipe = await images.present_recipe(services, creature)
        return await images.image_for(services, sandbox, creature.name, recipe)

    def go_on(review: Review) -> None:
        habitat.supervisor.unblock([services.creatures.get(review.creature)])
        for proposal in evolution.proposals.still_open(review.creature):
            evolution.proposals.change(proposal, resume_at=0)

    async def remove_unused() -> None:
        try:
            if not habitat.runner.problem:
                living = services.creatures.all()
                minds = [await images.present_recipe(services, creature) for creature in living]
                await sandbox.keep_only([*filter(None, minds), *evolution.tasks.recipes()])
        except BiontError as error:
            log.warning("Images that are no longer used were left in the engine: %s", error)

    habitat.runner.image_of = image_of
    services.reviews.on_decision[images.KIND] = go_on
    habitat.nursery.after_destroying.append(remove_unused)
