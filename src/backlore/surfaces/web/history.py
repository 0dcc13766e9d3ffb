"""The pages that the daemon and the hub both serve."""

from litestar.types import ControllerRouterHandler

from backlore.surfaces.web import rendering
from backlore.surfaces.web.pages import search, session, sessions
from backlore.surfaces.web.site import Site

VIEWS: dict[str, rendering.View] = {
    "/": search.search,
    "/sessions": sessions.sessions,
    "/session": session.session,
    "/event": session.event,
}


def routes(site: Site) -> list[ControllerRouterHandler]:
    pages = [rendering.route(site, path, view) for path, view in VIEWS.items()]
    return [*pages, rendering.static_route()]
