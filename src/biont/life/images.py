"""A mind's own image. Building one runs its Dockerfile outside any sandbox, so it takes the owner's yes."""

import asyncio
from pathlib import Path

from biont.errors import BiontError
from biont.files import Tree
from biont.life import genomes
from biont.life.creatures import Creature
from biont.life.folders import Folders
from biont.life.reviews import Review
from biont.life.services import Services
from biont.sandbox import Builder, Recipe, Sandbox, Unavailable

KIND = "image"
MAX_SHOWN = 50_000
WHY = (
    "A yes builds this Dockerfile and runs the creature in the image. The build runs as root in a container, with the "
    "engine's network and without the creature's limits. A no runs the creature in the usual image."
)


def recipe_of(mind: Tree) -> Recipe | None:
    """Only these files, so that a change elsewhere in the mind needs no new consent."""
    files = {name: content for name, content in mind.items() if name == "Dockerfile" or name.startswith("image/")}
    return Recipe(files) if "Dockerfile" in files else None


async def present_recipe(services: Services, creature: Creature) -> Recipe | None:
    def read(checkout: Path) -> Recipe | None:
        return recipe_of(genomes.read_mind(checkout))

    checkout = Folders(services.home, creature.name).checkout(creature.mind)
    return await asyncio.to_thread(read, checkout) if (checkout / "Dockerfile").is_file() else None


async def image_for(services: Services, sandbox: Sandbox, creature: str, recipe: Recipe | None) -> str | None:
    """None for the usual one. Raises `Unavailable` until the owner has answered."""
    if not recipe or not isinstance(sandbox, Builder):
        return None
    subject = _in_full(services, recipe)
    if not services.reviews.is_approved(creature, KIND, subject):
        review = services.reviews.ask(creature, KIND, subject, WHY)
        if review.state == "rejected":
            return None
        raise Unavailable(_waiting(review))
    try:
        return await sandbox.build(recipe)
    except Unavailable:
        raise
    except BiontError as error:
        raise BiontError(f"Its Dockerfile, which may copy only from image/, gave no image. {error}") from None


def _waiting(review: Review) -> str:
    return f"Its Dockerfile waits for the owner's yes or no. To read it: biont review show {review.id}"


def _in_full(services: Services, recipe: Recipe) -> str:
    """What the owner reads, and so what the yes is for."""
    parts = [f"Image {recipe.digest}"]
    for name, content in sorted(recipe.files.items()):
        try:
            parts.append(f"==> {name}\n{content.decode('utf-8-sig').strip()}")
        except UnicodeDecodeError:
            parts.append(f"==> {name}\n({len(content):,} bytes that are not text)")
    text = "\n\n".join(parts)
    if len(text) > MAX_SHOWN:
        raise BiontError(f"Its Dockerfile and image/ hold more than the {MAX_SHOWN:,} characters that a review shows.")
    return str(services.config.scrub(text))
