"""The hub's routes behind the guard."""

from litestar import Litestar

from backlore import wire
from backlore.hub.service import Hub
from backlore.surfaces.http.api import failure
from backlore.surfaces.http.guard import App, Guard
from backlore.surfaces.hub import api
from backlore.surfaces.hub.pages import HubSite


def application(hub: Hub, hosts: list[str], rate: int) -> App:
    app = Litestar(
        [*api.routes(hub), *HubSite(hub).routes()],
        exception_handlers={Exception: failure},
        request_max_body_size=wire.LARGEST_REQUEST,
        openapi_config=None,
        logging_config=None,
    )
    return Guard(app, hosts, wire.LARGEST_REQUEST, rate)
