"""The owner's routes for a creature's MQTT broker."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from biont.host import Host
from biont.reach.mqtt.records import Broker


class MqttView(BaseModel):
    broker: Broker
    subscriptions: list[str]
    problem: str = Field(description="Empty while it is connected.")


def mqtt_routes(host: Host) -> APIRouter:
    router = APIRouter(prefix="/api/creatures/{name}/mqtt")

    @router.get("")
    async def show_broker(name: str) -> MqttView:
        record = host.mqtt.get(host.services.creatures.get(name).name)
        problem = host.mqtt.problem(record.creature)
        return MqttView(broker=record.broker, subscriptions=[*record.subscriptions], problem=problem)

    @router.put("")
    async def set_broker(name: str, broker: Broker) -> MqttView:
        host.supervisor.take_up_settings()
        host.mqtt.grant(host.services.creatures.get(name).name, broker)
        return await show_broker(name)

    @router.delete("", status_code=204)
    async def remove_broker(name: str) -> None:
        host.mqtt.revoke(host.services.creatures.get(name).name)

    return router
