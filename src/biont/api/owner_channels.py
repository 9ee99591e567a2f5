"""The owner's routes for the health of channels, and for pairing with Telegram."""

from fastapi import APIRouter

from biont.channels.telegram.service import Health, Invitation
from biont.host import Host


def channel_routes(host: Host) -> APIRouter:
    router = APIRouter(prefix="/api/channels")

    @router.get("")
    async def list_channels() -> list[Health]:
        xiaozhi = host.xiaozhi.health()
        return [host.telegram.health(), *([Health("xiaozhi", *xiaozhi)] if xiaozhi else [])]

    @router.post("/telegram/pairing")
    async def invite() -> Invitation | None:
        """The one-time code that pairs an owner with the bot, or null if it has one."""
        host.supervisor.take_up_settings()
        return await host.telegram.invite()

    @router.delete("/telegram/pairing", status_code=204)
    async def unpair() -> None:
        await host.telegram.unpair()

    return router
