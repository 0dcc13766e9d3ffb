"""`page_overview`, `page_places` and `page_progress`: the archive as a whole."""

import time
from typing import Annotated

from msgspec import Meta, Struct

from backlore.archive import digests, trends
from backlore.archive.schema import DAY
from backlore.archive.selection import Selection
from backlore.config import retention
from backlore.indexing import refresh
from backlore.indexing.plan import plan
from backlore.model import ACTIVITIES, MESSAGES
from backlore.operations import freshness
from backlore.operations.context import Context
from backlore.operations.reading import reading_of
from backlore.operations.registry import PAGES, Nothing, operation

_RANKED, _PROJECTS = 8, 300


class PageOverview(Struct, kw_only=True):
    days: Annotated[
        Annotated[int, Meta(ge=1, le=36_500)] | None, Meta(description="Only the last so many.")
    ] = None


class Trends(Struct, kw_only=True):
    activity: list[trends.Day]
    models: list[digests.Item]
    projects: list[digests.Item]
    tools: list[trends.Tool]
    retention: retention.Retention


@operation(callers=PAGES, example="page overview")
def page_overview(context: Context, request: PageOverview) -> Trends:
    """Activity by day, tokens by model and project, and the tools that fail most."""
    since = int(time.time() * 1000) - request.days * DAY if request.days else None
    with reading_of(context) as reading:
        archive, reader = reading.archive, reading.reader
        chosen = Selection(kinds=MESSAGES + ACTIVITIES, since=since)
        return Trends(
            activity=trends.activity(archive, reader.where(chosen)),
            models=digests.usage(archive, reader, chosen, ["model"], _RANKED),
            projects=digests.usage(archive, reader, chosen, ["project"], _RANKED),
            tools=trends.failing_tools(archive, reader, reader.where(chosen), _RANKED),
            retention=retention.of(reading.config),
        )


class Places(Struct):
    sources: list[digests.Item]
    projects: list[digests.Item]


@operation(callers=PAGES, example="page places")
def page_places(context: Context, request: Nothing) -> Places:
    """The sources and projects that have history, most recently active first."""
    with reading_of(context) as reading:
        return Places(**digests.places(reading.archive, reading.reader, _PROJECTS))


class Progress(Struct, kw_only=True):
    is_building: bool
    is_watched: bool
    files_done: int
    files_left: int
    bytes_left: int


@operation(callers=PAGES, example="page progress")
def page_progress(context: Context, request: Nothing) -> Progress:
    """How far indexing has come. It takes nothing in, so it answers at once."""
    with context.opened() as (archive, config):
        jobs = plan(archive, config, context.env, retry=False).jobs
        return Progress(
            is_building=refresh.is_backlog_taken(config.folder),
            is_watched=freshness.is_watched(context, config),
            files_done=trends.finished_inputs(archive),
            files_left=len(jobs),
            bytes_left=sum(job.remaining for job in jobs),
        )
