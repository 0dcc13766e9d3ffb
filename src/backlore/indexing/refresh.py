"""Bring the archive up to date, wholly for a build and as far as time allows for a read."""

import time
from collections.abc import Callable, Mapping

from msgspec import Struct

from backlore.archive.database import STORAGE_FAULTS, Archive
from backlore.archive.lock import PATIENCE, Busy, write_lock
from backlore.config import Config
from backlore.indexing.plan import Plan, plan

READ_BUDGET = 2.0  # Seconds that a read spends on a backlog when nobody watches it.
_READ_PATIENCE = 0.5  # Seconds that it waits for another writer.

# Told the bytes done and the bytes in all, and (0, 0) when it is over.
Watcher = Callable[[int, int], None]


class Refreshed(Struct):
    added: int = 0
    unreachable: dict[str, str] = {}
    behind: str | None = None  # A sentence on what was not taken in, and why.


def build(
    archive: Archive, config: Config, env: Mapping[str, str], watcher: Watcher | None
) -> Refreshed:
    result, work = Refreshed(), plan(archive, config, env, retry=True)
    _take_in(archive, config, env, work, result, watcher, PATIENCE, deadline=None)
    return result


def before_reading(
    archive: Archive, config: Config, env: Mapping[str, str], watcher: Watcher | None
) -> Refreshed:
    """Never fails: whatever goes wrong, the read answers from what is there and says so."""
    deadline = None if watcher else time.monotonic() + READ_BUDGET
    work = plan(archive, config, env, retry=False)
    result = Refreshed(unreachable=work.unreachable)
    if not work.jobs:
        return result
    patience = PATIENCE if watcher else _READ_PATIENCE
    cause = "the backlog is too large to take in before answering"
    try:
        with write_lock(archive.folder, _READ_PATIENCE * (4 if watcher else 1)):
            pass  # If another process is building, parsing here would only slow it.
        if _take_in(archive, config, env, work, result, watcher, patience, deadline):
            return result
    except Busy:
        cause = "another backlore process is writing"
    except KeyboardInterrupt:
        if watcher is None:
            raise
        cause = "indexing was interrupted"
    except STORAGE_FAULTS as error:
        cause = f"the archive cannot be written ({getattr(error, 'strerror', None) or error})"
    if jobs := plan(archive, config, env, retry=False).jobs:
        megabytes = sum(job.remaining for job in jobs) / 1e6
        files = "1 changed file" if len(jobs) == 1 else f"{len(jobs):,} changed files"
        result.behind = (
            f"Not indexed yet: {files} ({megabytes:,.1f} MB), because {cause}."
            " `backlore build` takes in the rest."
        )
    return result


def _take_in(
    archive: Archive,
    config: Config,
    env: Mapping[str, str],
    work: Plan,
    result: Refreshed,
    watcher: Watcher | None,
    patience: float,
    deadline: float | None,
) -> bool:
    """False if the deadline came first."""
    from backlore.archive.writer import Written
    from backlore.indexing.run import run

    result.unreachable, jobs = work.unreachable, work.jobs
    try:
        while jobs:
            written = Written()
            is_done = run(archive, config, jobs, written, watcher, patience, deadline)
            result.added += max(0, written.added)
            if not is_done or not written.overtaken:
                return is_done
            # The process that came first may have stopped short of the end.
            again = plan(archive, config, env, retry=False).jobs
            jobs = [job for job in again if job.path in written.overtaken]
        return True
    finally:
        if watcher:
            watcher(0, 0)
