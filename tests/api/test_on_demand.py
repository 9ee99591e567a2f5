import asyncio

import httpx2
import pytest
from fastapi import APIRouter, FastAPI

from biont.api.on_demand import with_routes


@pytest.mark.parametrize(
    ("method", "path", "status", "groups"),
    [
        ("GET", "/a", 200, 1),
        ("POST", "/a", 200, 2),
        ("PUT", "/a", 405, 3),
        ("GET", "/nowhere", 404, 3),
        ("GET", "/openapi.json", 200, 3),
    ],
)
def test_a_request_builds_only_the_routes_that_its_answer_needs(method, path, status, groups):
    built = []

    def group(method, path):
        def build():
            built.append(router := APIRouter())
            router.add_api_route(path, lambda: None, methods=[method])
            return router

        return build

    app = with_routes(FastAPI(), [group("GET", "/a"), group("POST", "/a"), group("GET", "/b")])
    client = httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://host")
    assert [asyncio.run(client.request(method, path)).status_code for _ in range(2)] == [status] * 2
    assert len(built) == groups
