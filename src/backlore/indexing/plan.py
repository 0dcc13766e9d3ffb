"""Which inputs have changed. Every read pays for this, so it is one `stat` a file and no more."""

import os
import sys
import zlib
from collections.abc import Mapping

from msgspec import Struct

from backlore.archive import inputs
from backlore.archive.database import Archive
from backlore.archive.inputs import Known
from backlore.config import Config, expand, user_home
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


def roots_of(config: Config, env: Mapping[str, str]) -> dict[str, list[str]]:
    """The folders to read, by source."""
    roots = {}
    for source, adapter in ADAPTERS.items():
        if source not in config.excluded_sources:
            own = [expand(root, env) for root in adapter.roots(env, user_home(env))]
            roots[source] = list(dict.fromkeys(own + config.roots.get(source, [])))
    return roots


def plan(archive: Archive, config: Config, env: Mapping[str, str], retry: bool) -> Plan:
    """With `retry`, inputs that failed are tried again even though they have not changed."""
    result, settled = Plan(), inputs.settled(archive)
    encoding = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()

    def on_error(error: OSError) -> None:
        result.unreachable[error.filename] = error.strerror or "cannot be read"

    for source, roots in roots_of(config, env).items():
        adapter = ADAPTERS[source]
        for found in dict.fromkeys(each for root in roots for each in adapter.find(root, on_error)):
            name = found if isinstance(found, str) else found[0]
            try:
                status = os.stat(name)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                on_error(error)
                continue
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
            modified = status.st_mtime_ns
            if not isinstance(found, str):
                stamp, modified = _with_companions(stamp, modified, found[1:], config)
            if f"{adapter.VERSION} {stamp} {name}".encode(*encoding) in settled:
                continue
            job = Job(source, os.fsencode(name), stamp, modified, status.st_size)
            known = inputs.known_input(archive, job.path)
            if known is None or _resume(archive, config, job, known, retry):
                result.jobs.append(job)
    result.jobs.sort(key=lambda job: -job.modified)
    return result


def _with_companions(
    stamp: str, modified: int, companions: tuple[str, ...], config: Config
) -> tuple[str, int]:
    """Such an input may hold many projects, so its stamp ends with which of them were left out."""
    changes = []
    for companion in companions:
        try:
            status = os.stat(companion)
        except OSError:
            continue
        changes.append((status.st_size, status.st_mtime_ns, status.st_ino))
        modified = max(modified, status.st_mtime_ns)
    marks = (zlib.crc32(ascii(each).encode()) for each in (changes, config.excluded_projects))
    return "{} {}|{}".format(stamp, *marks), modified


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
