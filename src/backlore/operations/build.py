"""`build`."""

from typing import Annotated

from msgspec import Meta, Struct

from backlore.archive import inputs
from backlore.indexing import refresh, sweep, terminals
from backlore.operations.context import Context
from backlore.operations.reading import Problem, Reading
from backlore.operations.registry import operation


class Build(Struct, kw_only=True):
    rebuild: Annotated[
        bool, Meta(description="Read every transcript again. Nothing archived is lost.")
    ] = False


class Built(Struct, kw_only=True):
    session_count: int
    event_count: int
    added: int
    unreadable: int
    problems: list[Problem]
    hint: str | None


@operation(writes=True, example="build")
def build(context: Context, request: Build) -> Built:
    """Take in all new history now.

    Every read does that for about two seconds, so this is needed only after a reply says in
    `degraded` that some is not indexed yet.
    """
    with context.opened() as (archive, config):
        if request.rebuild:
            with archive.writing():
                inputs.forget_cursors(archive)
                terminals.forget_places(archive)
        refreshed = refresh.build(archive, config, context.env, context.watcher)
        sweep.sweep_if_due(archive, config)
        reading = Reading(context, archive, config, refreshed)
        totals = reading.totals()
        return Built(
            session_count=totals.session_count,
            event_count=totals.event_count,
            added=refreshed.added,
            unreadable=reading.unreadable,
            problems=reading.problems(),
            hint=None if totals.event_count else reading.no_history(),
        )
