"""`build` and `status`."""

import os
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from backlore.archive import inputs
from backlore.archive.selection import Selection
from backlore.archive.views import Coverage, Tokens
from backlore.indexing import refresh
from backlore.model import KINDS
from backlore.operations.context import Context, Problem, Reading
from backlore.operations.registry import operation
from backlore.text.times import iso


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
        refreshed = refresh.build(archive, config, context.env, context.watcher)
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


class Status(Struct, kw_only=True):
    pass


class Root(Struct):
    path: str
    exists: bool


class SourceState(Coverage, kw_only=True):
    source: str
    roots: list[Root]
    tokens: Tokens


class State(Coverage, kw_only=True):
    home: str
    archive_bytes: int
    indexed_at: str | None
    sources: list[SourceState]
    unreadable: int
    problems: list[Problem]
    hint: str | None
    degraded: str | None


@operation(callers=frozenset({"script", "person"}), example="status")
def status(context: Context, request: Status) -> State:
    """Show what is archived, its size, how fresh it is, and what could not be read."""
    # Without a watcher: someone who asks for the state should not get a whole build.
    with replace(context, watcher=None).reading() as reading:
        reader, totals = reading.reader, reading.totals()
        sources = [
            SourceState(
                **asdict(reading.totals(source)),
                source=source,
                roots=[Root(reading.printable(root), os.path.isdir(root)) for root in roots],
                tokens=reader.sessions.tokens(reader.where(Selection(kinds=KINDS, source=source))),
            )
            for source, roots in reading.roots().items()
        ]
        size, written_at = reader.storage()
        return State(
            **asdict(totals),
            home=reading.printable(reading.config.folder),
            archive_bytes=size,
            indexed_at=iso(written_at) if written_at else None,
            sources=sources,
            unreadable=reading.unreadable,
            problems=reading.problems(),
            hint=None if totals.event_count else reading.no_history(),
            degraded=reading.degraded(),
        )
