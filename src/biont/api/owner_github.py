"""The owner's routes for a creature's GitHub repositories."""

from fastapi import APIRouter
from pydantic import BaseModel

from biont.host import Host
from biont.reach.github.service import Access, Repo


class Mirror(BaseModel):
    repo: Repo


def github_routes(host: Host) -> APIRouter:
    router = APIRouter(prefix="/api/creatures/{name}/github")
    github, creatures = host.github, host.services.creatures

    @router.get("")
    async def show_github(name: str) -> Access:
        return github.access(creatures.get(name).name)

    @router.put("")
    async def set_github(name: str, access: Access) -> Access:
        host.supervisor.take_up_settings()
        github.allow(creatures.get(name).name, access)
        return access

    @router.get("/pulls")
    async def count_pulls(name: str) -> dict[str, int]:
        return await github.tally(creatures.get(name).name)

    @router.post("/mirror")
    async def mirror_lineage(name: str, mirror: Mirror) -> Mirror:
        await github.mirror(creatures.get(name).name, mirror.repo)
        return mirror

    return router
