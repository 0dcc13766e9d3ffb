"""The list of rooms. One room is a session's page."""

from typing import Any

from litestar import Response

from backlore.surfaces.web.rendering import show
from backlore.surfaces.web.visit import Visit


def rooms(visit: Visit) -> Response[Any]:
    return show(visit, "rooms.html", found=visit.call("rooms_list"))
