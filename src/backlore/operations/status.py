"""`status`."""

import os

from msgspec import Struct
from msgspec.structs import asdict, replace

from backlore.archive.selection import Selection
from backlore.archive.views import Coverage, Tokens
from backlore.model import KINDS
from backlore.operations.context import Context
from backlore.operations.reading import Problem, reading_of
from backlore.operations.registry import SCRIPTS, operation
from backlore.text.times import iso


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


@operation(callers=SCRIPTS, example="status")
def status(context: Context, request: Status) -> State:
    """Show what is archived, its size, how fresh it is, and what could not be read."""
    # Without a watcher: someone who asks for the state should not get a whole build.
    with reading_of(replace(context, watcher=None)) as reading:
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
