"""Carry out a plan: gather parcels into short transactions."""

import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress

from backlore.archive.database import Archive
from backlore.archive.lock import Busy
from backlore.archive.writer import Parcel, Written, write
from backlore.config import Config
from backlore.indexing.parcels import parcels_of
from backlore.indexing.plan import Job

WORTH_WORKERS = 8 << 20  # Below this many bytes, starting them takes longer than the work.
# Larger transactions make fewer index segments to merge, but hold the lock and memory longer.
_TRANSACTION_WEIGHT, _TRANSACTION_SECONDS = 24 << 20, 0.7
# Ids are hashes, so a transaction rewrites most pages of their indexes. To keep that from growing
# with the square of the input, transactions grow with the archive, from this size on.
_LARGE_ARCHIVE, _MOST_GROWTH = 600 << 20, 2


def run(
    archive: Archive,
    config: Config,
    jobs: list[Job],
    written: Written,
    watcher: Callable[[int, int], None] | None,
    patience: float,
    deadline: float | None,
) -> bool:
    """False if the deadline came first. At least one parcel is written, so a backlog shrinks."""
    total, done, unfinished = sum(job.remaining for job in jobs), 0, len(jobs)
    batch: list[Parcel] = []
    weight, growth, due = 0, 1.0, time.monotonic() + _TRANSACTION_SECONDS
    with closing(_parcels(jobs, total, config)) as parcels:
        for parcel in parcels:
            batch.append(parcel)
            weight, done = weight + parcel.weight, done + parcel.input_bytes
            unfinished -= parcel.progress.finished
            now = time.monotonic()
            is_late = deadline is not None and now > deadline
            if weight > _TRANSACTION_WEIGHT * growth or now > due or is_late or not unfinished:
                write(archive, batch, patience, written)
                growth = min(max(1, archive.size() / _LARGE_ARCHIVE), _MOST_GROWTH)
                batch, weight, due = [], 0, time.monotonic() + _TRANSACTION_SECONDS * growth
            if is_late:
                break
            if watcher and total:
                watcher(min(done, total), total)
    if total >= WORTH_WORKERS and not unfinished:
        with suppress(Busy), archive.writing(patience):  # Merging the indexes freed some pages.
            archive.rows("PRAGMA incremental_vacuum")
    return not unfinished


def _parcels(jobs: list[Job], total: int, config: Config) -> Generator[Parcel]:
    if total >= WORTH_WORKERS:
        from backlore.indexing.workers import in_parallel

        return in_parallel(jobs, config)
    return (parcel for job in jobs for parcel in parcels_of(job, config))
