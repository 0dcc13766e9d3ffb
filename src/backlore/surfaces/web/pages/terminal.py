"""A terminal's tail and its replay. Its transcript is a session's page."""

from typing import Any

import msgspec
from litestar import Response

from backlore.surfaces.web.rendering import HEADERS, show
from backlore.surfaces.web.visit import Visit


def tail(visit: Visit) -> Response[Any]:
    ending = visit.call("tail", session=visit.required("id"))
    session = None if visit.part else _session(visit, ending.session)
    return show(visit, "tail.html", ending=ending, session=session, view="tail")


def replay(visit: Visit) -> Response[Any]:
    id = visit.required("id")
    if visit.part:
        start, at = visit.number("start"), visit.number("at")
        body = msgspec.json.encode(visit.call("page_replay", session=id, start=start, at=at))
        return Response(body, media_type="application/json", headers=HEADERS)
    ending = visit.call("tail", session=id, tail_bytes=1)
    session = _session(visit, ending.session)
    return show(visit, "replay.html", ending=ending, session=session, view="replay")


def _session(visit: Visit, id: str) -> Any:
    return visit.call("read", id=id, limit=1, max_chars=1).session
