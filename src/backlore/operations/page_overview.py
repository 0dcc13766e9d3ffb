"""The web app's operations on the archive as a whole."""

import sys
import time
from collections import Counter, defaultdict
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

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


class Period(Struct, kw_only=True):
    days: Annotated[
        Annotated[int, Meta(ge=1, le=36_500)] | None, Meta(description="Only the last so many.")
    ] = None

    def chosen(self) -> Selection:
        since = int(time.time() * 1000) - self.days * DAY if self.days else None
        return Selection(kinds=MESSAGES + ACTIVITIES, since=since)


class Activity(Struct):
    days: list[trends.Day]


@operation(callers=PAGES, example="page activity")
def page_activity(context: Context, request: Period) -> Activity:
    """Events by day and source. It takes nothing in: `status`, beside it, does."""
    with reading_of(replace(context, is_caught_up=True)) as reading:
        return Activity(trends.activity(reading.archive, reading.reader.where(request.chosen())))


class Trends(Struct, kw_only=True):
    models: list[digests.Item]
    projects: list[digests.Item]
    tools: list[trends.Tool]
    retention: retention.Retention


@operation(callers=PAGES, example="page overview")
def page_overview(context: Context, request: Period) -> Trends:
    """Tokens by model and project, and the tools that fail most. It too takes nothing in."""
    with reading_of(replace(context, is_caught_up=True)) as reading:
        archive, reader, chosen = reading.archive, reading.reader, request.chosen()
        usage = digests.usage(archive, reader, chosen, ["model", "project"], sys.maxsize)
        return Trends(
            models=_largest(usage, "model"),
            projects=_largest(usage, "project"),
            tools=trends.failing_tools(archive, reader, reader.where(chosen), _RANKED),
            retention=retention.of(reading.config),
        )


def _largest(usage: list[digests.Item], by: str) -> list[digests.Item]:
    sums: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for row in usage:
        sums[row[by]].update({name: row[name] for name in ("input", "output", "total")})
    ranked = sorted(sums.items(), key=lambda pair: -pair[1]["total"])
    return [{by: key, **tokens} for key, tokens in ranked[:_RANKED]]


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
