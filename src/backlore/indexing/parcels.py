"""Read one input through its adapter, and pack what it yields for the writer."""

import os
from collections.abc import Iterator

from backlore.archive.entries import entry_of
from backlore.archive.ids import uid_of
from backlore.archive.inputs import Progress
from backlore.archive.writer import Parcel
from backlore.config import Config
from backlore.indexing.plan import Job
from backlore.model import Cursor, Event, Record, Session, Title, Unreadable, Usage, fullness
from backlore.sources import ADAPTERS
from backlore.text.clean import clean


def parcels_of(job: Job, config: Config) -> Iterator[Parcel]:
    """The last parcel says that the input is finished, also when it failed."""
    cursor, revision, from_start = job.cursor, job.revision, job.cursor is None
    records: list[Record] = []

    def parcel(reached: Cursor | None) -> Parcel:
        made = empty_parcel(job, revision)
        made.progress.cursor, made.progress.from_start = reached, from_start
        made.input_bytes = (reached.position if reached else 0) - (cursor.position if cursor else 0)
        return made

    held: Parcel | None = None  # Until it is clear whether it is the last.
    left_out: set[str] = set()
    try:
        for record in ADAPTERS[job.source].read(os.fsdecode(job.path), job.cursor):
            if held:
                yield held
                held, revision, from_start = None, revision + 1, False
            if isinstance(record, Session) and config.excludes_project(record.project):
                if record.shares_input:
                    left_out.add(record.id)
                    continue
                held = parcel(None)
                held.progress.excluded_project, held.progress.from_start = record.project, True
                break
            if left_out and isinstance(record, Event | Usage) and record.session in left_out:
                continue
            if not isinstance(record, Cursor):
                records.append(record)
            elif record.position == 0 and not records:
                cursor, from_start = None, True
            else:
                held = parcel(record)
                _pack(held, records)
                cursor = record
    except OSError as error:
        held = held or parcel(cursor)
        if not isinstance(error, FileNotFoundError):
            held.progress.failure = error.strerror or "cannot be read"
    last = held or parcel(cursor)
    last.progress.finished = True
    if cursor and not cursor.understood and cursor.position > 2:
        last.progress.failure = f"it holds no {job.source} record of a known format"
    yield last


def empty_parcel(job: Job, revision: int) -> Parcel:
    version = ADAPTERS[job.source].VERSION
    return Parcel(Progress(job.source, job.path, version, job.stamp, revision), job.is_correction)


def parcel_of(source: str, records: list[Record], is_correction: bool = False) -> Parcel:
    """For `writer.store`. A correction's events replace those that have the same keys."""
    parcel = Parcel(Progress(source, b"", 0, "", 0), is_correction)
    _pack(parcel, list(records))
    return parcel


def _pack(parcel: Parcel, records: list[Record]) -> None:
    """Empties `records`, so that each text is freed as soon as it is packed."""
    source, progress = parcel.progress.source, parcel.progress
    events: list[Event] = []
    for record in records:
        if isinstance(record, Event):
            events.append(record)
        elif isinstance(record, Usage):
            _add_usage(parcel, record)
        elif isinstance(record, Session):
            parcel.sessions.append(record)
        elif isinstance(record, Unreadable):
            progress.unreadable += 1
            progress.damage = progress.damage or f"at byte {record.position}, {record.cause}"
        elif isinstance(record, Title):
            parcel.titles.append(record)
        else:
            parcel.workflows.append(record)
    records.clear()
    events = _without_doubles(events)[::-1]
    while events:
        parcel.weight += 400 + len(events[-1].text)
        parcel.entries.append(entry_of(source, events.pop()))


def _without_doubles(events: list[Event]) -> list[Event]:
    """Settle twins and stand-ins here, which is far cheaper than replacing stored events."""
    replaced = {key for event in events for key in event.replaces}
    kept: list[Event] = []
    twins: dict[str, int] = {}
    for event in events:
        if event.key in replaced:
            continue
        at = twins.setdefault(event.key, len(kept)) if event.has_twin else len(kept)
        if at == len(kept):
            kept.append(event)
            continue
        failed = kept[at].error or event.error
        kept[at] = max(
            kept[at], event, key=lambda e: fullness(len(clean(e.text)), e.source_truncated)
        )
        kept[at].error = failed
    return kept


def _add_usage(parcel: Parcel, usage: Usage) -> None:
    uid = uid_of(parcel.progress.source, usage.key)
    usage.key, usage.model = "", usage.model and clean(usage.model)
    first = parcel.usage.setdefault(uid, usage)
    first.input = max(first.input, usage.input)
    first.output = max(first.output, usage.output)
    first.cache_read = max(first.cache_read, usage.cache_read)
    first.cache_write = max(first.cache_write, usage.cache_write)
