"""The owner's routes for what a creature may reach."""

from fastapi import APIRouter

from biont.host import Host
from biont.life.grants import Grant


def grant_routes(host: Host) -> APIRouter:
    router = APIRouter(prefix="/api/creatures/{name}/grants")
    services = host.services

    @router.get("")
    async def show_grants(name: str) -> Grant:
        return services.grants.of(services.creatures.get(name).name)

    @router.put("")
    async def set_grants(name: str, grant: Grant) -> Grant:
        """In place of all that it had. The network's rules hold from its next connection, mounts from its next run."""
        host.supervisor.take_up_settings()
        return services.grants.set(services.creatures.get(name).name, grant)

    return router
