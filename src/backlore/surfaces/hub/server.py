"""The hub's routes behind the guard."""

from typing import Any

from litestar import Litestar, Response
from litestar.exceptions import NotFoundException

from backlore import wire
from backlore.errors import Refusal
from backlore.hub.service import Hub
from backlore.surfaces.http.api import failure
from backlore.surfaces.http.guard import App, Guard
from backlore.surfaces.hub import api
from backlore.surfaces.hub.pages import HubSite
from backlore.surfaces.web import rendering


def application(hub: Hub, hosts: list[str], rate: int) -> App:
    site = HubSite(hub)

    def failed(request: api.AnyRequest, fault: Exception) -> Response[Any]:
        if "text/html" in request.headers.get("accept", ""):
            return rendering.failure(site, request, fault)
        if isinstance(fault, NotFoundException):
            remedy = "Give the hub's address without a path."
            fault = Refusal("not_found", "The hub has no such route.", remedy)
        return failure(request, fault)

    app = Litestar(
        [*api.routes(hub), *site.routes()],
        exception_handlers={Exception: failed},
        request_max_body_size=wire.LARGEST_REQUEST,
        openapi_config=None,
        logging_config=None,
    )
    return Guard(app, hosts, wire.LARGEST_REQUEST, rate)
