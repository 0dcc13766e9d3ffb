"""The importer for terminal recordings. Each becomes a log like those that `record` writes."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from hashlib import blake2b

from backlore.archive import purged
from backlore.archive.database import Archive
from backlore.archive.lock import PATIENCE
from backlore.config import Config, terminal
from backlore.indexing.importing import Taken
from backlore.indexing.terminal_logs import followers
from backlore.terminal import SOURCE, formats, logs_folder
from backlore.terminal.formats import Recorded, Step
from backlore.terminal.log_writer import LogWriter
from backlore.terminal.recording import now
from backlore.text.clean import without_surrogates

FORMATS = formats.FORMATS
_BLOCK = 64 << 10


def take(
    archive: Archive, config: Config, path: str, name: str | None, timing: str | None = None
) -> Taken | None:
    if not os.path.isfile(path):
        return None
    recorded = Recorded(path, timing or formats.timing_beside(path))
    if recorded.is_timing():
        return Taken()  # It is read with its typescript.
    if (steps := recorded.steps()) is None:
        return None
    os.makedirs(logs_folder(config.folder), 0o700, exist_ok=True)
    # Its name is no log's, so nobody reads it before it is whole.
    draft = tempfile.mkdtemp(prefix="import-", dir=logs_folder(config.folder))
    try:
        id = _write(draft, config, recorded, steps, name)
        final = os.path.join(logs_folder(config.folder), id)
        with archive.writing():
            if purged.marked(archive, "log", id) is not None:
                return Taken(problems=[(path, "It was purged, in whole or in part.")])
            if not os.path.exists(final):
                os.rename(draft, final)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    added = sum(each.index(PATIENCE) for each in followers(archive, config, [id]))
    return Taken([f"{SOURCE}:{id}"], added, [(path, problem) for problem in recorded.problems])


def _write(
    folder: str, config: Config, recorded: Recorded, steps: Iterator[Step], name: str | None
) -> str:
    """Gives the session's id: a hash of its content, so that a copy or a rename adds nothing."""
    header, digest = recorded.header, blake2b(digest_size=6)
    log = LogWriter(folder, header, terminal.of(config).session_bytes, at_once=False)
    try:
        for step in _joined(steps):
            if step.size:
                log.resize(step.time, *step.size)
            log.write(step.time, step.output)
            digest.update(step.output)
        digest.update(str(header.started if recorded.is_dated else "").encode())
        file_name = None if header.command else os.path.basename(recorded.path)
        header.name = without_surrogates(name or header.name or file_name or "") or None
        header.imported = now()
        log.finish(header.ended or header.started, header.exit_code)
    finally:
        log.close()
    return digest.hexdigest()


def _joined(steps: Iterator[Step]) -> Iterator[Step]:
    """Output of one moment as one step."""
    time, output = 0, bytearray()
    for step in steps:
        if output and (step.time != time or step.size or len(output) >= _BLOCK):
            yield Step(time, bytes(output))
            output.clear()
        if step.size:
            yield step
        time = step.time
        output += step.output
    yield Step(time, bytes(output))
