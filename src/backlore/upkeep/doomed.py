"""Work out all that a purge takes, without changing anything."""

import os
import re
from collections.abc import Iterator
from contextlib import closing

import msgspec
from msgspec import Struct

from backlore.archive import ids
from backlore.archive.database import Archive
from backlore.archive.entries import CODES
from backlore.archive.events import Events
from backlore.archive.pieces import unpack
from backlore.archive.selection import family_of, listed
from backlore.config import Config
from backlore.errors import Refusal
from backlore.indexing.terminal_logs import followers
from backlore.model import Cursor, WorkflowAgent
from backlore.notes import memories
from backlore.notes.database import Notes
from backlore.notes.tasks import Task
from backlore.terminal import SOURCE
from backlore.terminal.log import Log, live_ids, log_ids
from backlore.text.paths import is_within

_TELLING = 8  # A shorter string that two texts share is chance.
_REMARK = re.compile(r" \([^()]*\)$")  # A client's own, such as "(fork #1)" or "(@plan subagent)".


class Doomed(Struct):
    """It names what goes and quotes nothing, as it is stored until the purge is done."""

    events: list[int] = []
    sessions: list[str] = []  # These go whole.
    titles: list[str] = []  # Of other sessions.
    workflows: list[tuple[str, str]] = []
    logs: list[str] = []
    cursors: list[int] = []
    task_lists: list[tuple[str, int]] = []
    memories: list[str] = []


def doomed_by(
    archive: Archive, config: Config, events: list[int], sessions: list[int], project: str | None
) -> Doomed:
    events, whole = list(events), set(sessions)
    logs: set[str] = set()
    if project is not None:
        whole |= {id for id, path in _pairs(archive, "id", "project") if is_within(path, project)}
        # Commands that ran there, in a shell that began elsewhere.
        sql = "SELECT DISTINCT folder FROM events WHERE folder NOTNULL"
        inside = [folder for (folder,) in archive.rows(sql) if is_within(folder, project)]
        sql = "SELECT uid FROM events WHERE folder IN (SELECT value FROM json_each(?))"
        events += [uid for (uid,) in archive.rows(sql, msgspec.json.encode(inside).decode())]
        logs = set(_logs_in(archive, config, project))
    whole = family_of(archive, whole)
    sql = f"SELECT uid FROM room_messages WHERE version_of IN {listed(events)}"
    events += [uid for (uid,) in archive.rows(sql)]
    single = archive.rows(
        f"SELECT uid FROM events WHERE uid IN {listed(events)} AND session NOT IN {listed(whole)}"
    )
    test = f"session IN {listed(whole)} OR uid IN {listed(events)}"
    going = archive.rows(f"SELECT uid, session, input FROM events WHERE {test} ORDER BY id")
    names = dict(_pairs(archive, "id", "name"))
    touched = {names[id] for id in whole | {session for _, session, _ in going}}
    logs |= {name.partition(":")[2] for name in touched if name.startswith(f"{SOURCE}:")}
    _check_ended(config, logs)
    doomed = Doomed([uid for uid, _, _ in going], sorted(names[id] for id in whole))
    doomed.logs = sorted(logs & set(log_ids(config.folder)))
    quotes = _Quotes(archive, doomed, {input for _, _, input in going}, whole)
    for (uid,) in single:
        quotes.look_for(uid)
    quotes.look_in_forks(whole)
    if os.path.exists(os.path.join(config.folder, Notes.FILE)):
        with closing(Notes(config.folder)) as notes:
            _add_notes(notes, doomed, quotes.calls, project)
    return doomed


def _pairs(archive: Archive, key: str, value: str) -> list[tuple[int, str]]:
    return archive.rows(f"SELECT {key}, {value} FROM sessions WHERE {value} NOTNULL")


def _logs_in(archive: Archive, config: Config, project: str) -> Iterator[str]:
    """Also those of an excluded project, which were never indexed."""
    for id in log_ids(config.folder):
        try:
            folder = Log(config.folder, id).header.folder
        except OSError:
            continue
        if folder and is_within(folder, project):
            yield id
    for each in followers(archive, config, live_ids(config.folder)):
        if any(event.folder and is_within(event.folder, project) for event in each.scan(1 << 30)):
            yield each.log.id


def _check_ended(config: Config, logs: set[str]) -> None:
    if running := sorted(logs.intersection(live_ids(config.folder))):
        raise still_recording(f"{SOURCE}:{running[0]}")


def still_recording(name: str) -> Refusal:
    message = f"{name} is still being recorded, and its recorder would write the text again."
    return Refusal("still_recording", message, "End that terminal, then purge. Nothing was erased.")


class _Quotes:
    """Finds where the text of purged events lies outside their rows."""

    def __init__(self, archive: Archive, doomed: Doomed, inputs: set[int], whole: set[int]) -> None:
        self._archive, self._doomed = archive, doomed
        self.calls: list[str] = []  # Texts that may have written a task list.
        sql = f"SELECT input FROM transcripts WHERE session IN {listed(whole)}"
        inputs |= {input for (input,) in archive.rows(sql)}
        sql = f"SELECT input, cursor FROM cursors WHERE input IN {listed(inputs)}"
        self._cursors = {input: _strings_in(cursor) for input, cursor in archive.rows(sql)}
        sql = f"SELECT input FROM transcripts WHERE session IN {listed(whole)}"
        doomed.cursors = sorted({input for (input,) in archive.rows(sql)} & self._cursors.keys())
        sql = f"SELECT uid FROM events WHERE session IN {listed(whole)}"
        others = listed(self._cursors.keys() - set(doomed.cursors))
        for (uid,) in archive.rows(f"{sql} AND input IN {others}"):
            self.look_for(uid, only_in_cursors=True)

    def look_for(self, uid: int, only_in_cursors: bool = False) -> None:
        archive, doomed, placed = self._archive, self._doomed, Events(self._archive).load(uid)
        assert placed is not None
        entry = placed.entry
        text = "\n".join([entry.content.original(), *(file.path for file in entry.files)])
        sql = "SELECT name, project FROM sessions WHERE id = ?"
        name, project = archive.row(sql, placed.session)
        strings = self._cursors.get(placed.input, set()) - {project, name.partition(":")[2]}
        if placed.input not in doomed.cursors and any(_share(each, text) for each in strings):
            doomed.cursors.append(placed.input)
        if only_in_cursors:
            return
        if entry.kind in (CODES["tool_call"], CODES["context"], CODES["command"]):
            self.calls.append(text)
        # A client makes a title of the first prompt, and a subagent's of the call that starts it.
        for name, title in archive.rows(
            """SELECT name, title FROM sessions WHERE title NOTNULL AND (?1 IN (id, parent)
            OR id IN (SELECT session FROM copies WHERE uid = ?2))""",
            *(placed.session, uid),
        ):
            quoted = _REMARK.sub("", title)
            is_quote = _share(title, text) or _share(quoted, text) or text in (title, quoted)
            if name not in doomed.titles and is_quote:
                doomed.titles.append(name)
        sql = """SELECT s.name, run, w.name, agents FROM workflows w
            JOIN sessions s ON s.id = session WHERE session = ?"""
        for name, run, title, agents in archive.rows(sql, placed.session):
            labels = [each.label for each in msgspec.json.decode(agents, type=list[WorkflowAgent])]
            if any(each and _share(each, text) for each in (title, *labels)):
                doomed.workflows.append((name, run))

    def look_in_forks(self, whole: set[int]) -> None:
        """A fork inherits its origin's title, and its cursor has read the same text."""
        for id, name in self._archive.rows(
            f"""SELECT id, name FROM sessions WHERE id NOT IN {listed(whole)} AND id IN (
                SELECT c.session FROM events e JOIN copies c USING (uid)
                WHERE e.session IN {listed(whole)})"""
        ):
            self._doomed.titles.append(name)
            sql = "SELECT input FROM transcripts WHERE session = ?"
            self._doomed.cursors += [input for (input,) in self._archive.rows(sql, id)]


def _share(short: str, text: str) -> bool:
    """Whether one quotes the other. A title may be cut, and have its lines joined."""
    short = " ".join(short.rstrip(".…").split())
    if len(short) < _TELLING:
        return False
    if short.partition(" ")[0] in text and short in " ".join(text.split()):
        return True
    return _TELLING <= len(text) <= 2 * len(short) and " ".join(text.split()) in short


def _strings_in(cursor: bytes) -> set[str]:
    state = msgspec.msgpack.decode(unpack(cursor), type=Cursor).state
    found, left = set(), [msgspec.msgpack.decode(state or b"\x80")]
    while left:
        value = left.pop()
        if isinstance(value, dict):
            left += value.values()  # Its keys are ids and the names of fields.
        elif isinstance(value, list):
            left += value
        elif isinstance(value, str | bytes):
            found.add(value if isinstance(value, str) else value.decode(errors="replace"))
    return found


def _add_notes(notes: Notes, doomed: Doomed, calls: list[str], project: str | None) -> None:
    sessions = set(doomed.sessions)
    for session, version, stored in notes.rows("SELECT session, version, tasks FROM task_lists"):
        subjects = [task.subject for task in msgspec.json.decode(stored, type=list[Task])]
        is_written_by = (all(each in text for each in subjects) for text in calls)
        if session in sessions or (len("".join(subjects)) >= _TELLING and any(is_written_by)):
            doomed.task_lists.append((session, version))
    events = set(doomed.events)
    doomed.memories = [
        memory.id
        for memory in memories.listed(notes)
        if any(ids.parsed(id) in events for id in memory.evidence)
        or (project and memory.project and is_within(memory.project, project))
    ]
