"""Carry out a plan: gather parcels into short transactions."""

import time
from collections.abc import Callable, Generator
from contextlib import closing

from backlore.archive.database import Archive
from backlore.archive.writer import Parcel, Written, write
from backlore.config import Config
from backlore.indexing.parcels import parcels_of
from backlore.indexing.plan import Job

WORTH_WORKERS = 8 << 20  # Below this many bytes, starting them takes longer than the work.
# Larger transactions make fewer index segments to merge, but hold the lock and memory longer.
_TRANSACTION_WEIGHT, _TRANSACTION_SECONDS = 16 << 20, 0.7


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
    weight, due = 0, time.monotonic() + _TRANSACTION_SECONDS
    with closing(_parcels(jobs, total, config)) as parcels:
        for parcel in parcels:
            batch.append(parcel)
            weight, done = weight + parcel.weight, done + parcel.input_bytes
            unfinished -= parcel.progress.finished
            now = time.monotonic()
            is_late = deadline is not None and now > deadline
            if weight > _TRANSACTION_WEIGHT or now > due or is_late or not unfinished:
                write(archive, batch, patience, written)
                batch, weight, due = [], 0, time.monotonic() + _TRANSACTION_SECONDS
            if is_late:
                break
            if watcher and total:
                watcher(min(done, total), total)
    return not unfinished


def _parcels(jobs: list[Job], total: int, config: Config) -> Generator[Parcel]:
    if total >= WORTH_WORKERS:
        from backlore.indexing.workers import in_parallel

        return in_parallel(jobs, config)
    return (parcel for job in jobs for parcel in parcels_of(job, config))
