"""Signing in, and a page that shows every creature's state."""

from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from jinja2 import Environment, FileSystemLoader

from biont.api.access import SIGN_IN_PATH, Access
from biont.api.views import creature_detail
from biont.host import Host

POLICY = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
MONTH = 30 * 86_400


def page_routes(host: Host, access: Access) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)

    @router.get(SIGN_IN_PATH)
    async def sign_in(code: str = "") -> Response:
        if not access.redeem(code):
            return PlainTextResponse("This link is used or out of date. Get a new one with: biont link", 401, POLICY)
        # A refresh, not a redirect: after a link from another site, a redirect would not carry the cookie.
        response = HTMLResponse('<meta http-equiv="refresh" content="0; url=/">', headers=POLICY)
        response.set_cookie(access.cookie, access.session, MONTH, httponly=True, samesite="strict")
        return response

    @router.get("/")
    async def garden() -> Response:
        creatures = [creature_detail(host, creature) for creature in host.services.creatures.all()]
        return HTMLResponse(templates.get_template("garden.html").render(creatures=creatures), headers=POLICY)

    return router
