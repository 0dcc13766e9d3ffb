"""The archive as a whole."""

from datetime import date
from typing import Any

from litestar import Response

from backlore.errors import Error
from backlore.surfaces.web import plots
from backlore.surfaces.web.rendering import show
from backlore.surfaces.web.visit import Visit


def overview(visit: Visit) -> Response[Any]:
    progress = visit.call("page_progress")
    if visit.part:
        return show(visit, "progress.html", progress=progress)
    days = visit.number("days")
    trends = visit.call("page_overview", days=days)
    try:
        sync, sync_error = visit.offered("sync_status"), None
    except Error as error:
        sync, sync_error = None, error
    return show(
        visit,
        "overview.html",
        progress=progress,
        state=visit.call("status"),
        trends=trends,
        plot=plots.over_time(trends.activity, days, date.today()),
        days=days,
        sync=sync,
        sync_error=sync_error,
    )
