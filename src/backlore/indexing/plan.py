"""Which inputs have changed, and where each is read from."""

import os
from collections.abc import Mapping

from msgspec import Struct

from backlore.archive import inputs
from backlore.archive.database import Archive
from backlore.archive.inputs import Known
from backlore.config import Config
from backlore.indexing.survey import survey
from backlore.model import Cursor
from backlore.sources import ADAPTERS


class Job(Struct):
    source: str
    path: bytes
    stamp: str
    modified: int
    size: int
    revision: int = 0
    cursor: Cursor | None = None
    is_correction: bool = False

    @property
    def remaining(self) -> int:
        return max(0, self.size - (self.cursor.position if self.cursor else 0))


class Plan(Struct):
    jobs: list[Job] = []  # Newest first.
    unreachable: dict[str, str] = {}  # What could not be listed, and why.


def plan(archive: Archive, config: Config, env: Mapping[str, str], retry: bool) -> Plan:
    """With `retry`, inputs that failed are tried again even though they have not changed."""
    found, unreachable = survey(config, env)
    result, settled = Plan(unreachable=unreachable), inputs.settled(archive)
    for key, state in found.items():
        if key not in settled:
            source, name, stamp, modified, size = state
            job = Job(source, os.fsencode(name), stamp, modified, size)
            known = inputs.known_input(archive, job.path)
            if known is None or _resume(archive, config, job, known, retry):
                result.jobs.append(job)
    result.jobs.sort(key=lambda job: -job.modified)
    return result


def _resume(archive: Archive, config: Config, job: Job, known: Known, retry: bool) -> bool:
    """Say where a known input is read from. False if it is not to be read."""
    version = ADAPTERS[job.source].VERSION
    is_unchanged = known.stamp == job.stamp
    if config.excludes_project(known.excluded_project):
        return False
    if known.failure and known.finished and is_unchanged and known.version == version and not retry:
        return False
    job.revision = known.revision
    # A file that changed and did not grow was rewritten. One that grew may have been, too: the
    # adapter checks the cursor's fingerprint. The size of an input with companions says nothing.
    if excluded := job.stamp.partition("|")[2]:
        may_resume = excluded == known.stamp.partition("|")[2]
    else:
        may_resume = is_unchanged or job.size > int(known.stamp.partition(" ")[0])
    if may_resume:
        job.cursor = inputs.saved_cursor(archive, known.id, version)
        job.is_correction = known.version < version
    return True
