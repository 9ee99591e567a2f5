"""The owner's routes for a creature's GitHub repositories, pull requests and mirror."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from biont.host import Host
from biont.life.grants import Part
from biont.reach.github.mirrors import Mirror
from biont.reach.github.records import Access, Pull, Repo


class MirrorTo(Part):
    repo: Repo


class GitHubView(BaseModel):
    repos: list[str]
    standing: bool
    address: str = Field(description="Where a browser finds OWNER/NAME.")
    pulls: list[Pull] = Field(description="Those that it opened, newest first, as they were last seen.")
    merged: int
    mirror: Mirror | None


def github_routes(host: Host) -> APIRouter:
    router = APIRouter(prefix="/api/creatures/{name}/github")
    github, creatures = host.github, host.services.creatures

    def view(name: str) -> GitHubView:
        name = creatures.get(name).name
        access, pulls = github.records.access(name), github.records.pulls(name)
        return GitHubView(
            repos=access.repos,
            standing=access.standing,
            address=github.server.git_url,
            pulls=pulls,
            merged=sum(each.state == "merged" for each in pulls),
            mirror=github.mirrors.of(name),
        )

    @router.get("")
    async def show_github(name: str) -> GitHubView:
        return view(name)

    @router.put("")
    async def set_github(name: str, access: Access) -> GitHubView:
        host.supervisor.take_up_settings()  # the token may have been put into .env a moment ago
        github.allow(creatures.get(name).name, access)
        return view(name)

    @router.delete("/repos")
    async def remove_repository(name: str, repo: str) -> GitHubView:
        name = creatures.get(name).name
        access = github.records.access(name)
        kept = set(access.repos) - {github.records.listed(name, repo)}
        github.allow(name, Access(repos=list(kept), standing=access.standing))
        return view(name)

    @router.get("/pulls")
    async def count_pulls(name: str) -> dict[str, int]:
        """It asks GitHub first."""
        pulls = await github.recount(creatures.get(name).name)
        return {"opened": len(pulls), "merged": sum(each.state == "merged" for each in pulls)}

    @router.post("/mirror")
    async def start_mirror(name: str, mirror: MirrorTo) -> GitHubView:
        host.supervisor.take_up_settings()
        await github.mirrors.start(creatures.get(name).name, mirror.repo)
        return view(name)

    @router.delete("/mirror")
    async def end_mirror(name: str) -> GitHubView:
        github.mirrors.end(creatures.get(name).name)
        return view(name)

    return router
