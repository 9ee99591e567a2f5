"""The owner's routes that the dashboard draws on, beyond those that the commands use."""

from fastapi import APIRouter

from biont.api.owner_feedback import feedback_routes
from biont.api.owner_garden import garden_routes
from biont.api.owner_journal import journal_routes
from biont.api.owner_mind import mind_routes
from biont.api.owner_models import model_routes
from biont.api.owner_scores import score_routes
from biont.api.owner_spend import spend_routes
from biont.host import Host


def view_routes(host: Host) -> APIRouter:
    router = APIRouter(prefix="/api")
    for routes in (
        garden_routes,
        journal_routes,
        feedback_routes,
        mind_routes,
        score_routes,
        spend_routes,
        model_routes,
    ):
        router.include_router(routes(host))
    return router
