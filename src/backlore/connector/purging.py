"""What a purge does to the outbox and, through it, to the hub."""

import time
from collections.abc import Collection

import msgspec

from backlore import wire
from backlore.archive import ids
from backlore.archive.database import Archive
from backlore.archive.entries import CODES
from backlore.config import Config
from backlore.connector import outbox as outboxes
from backlore.connector.archived import READER
from backlore.connector.outbox import TOMBSTONES, Outbox
from backlore.connector.snapshots import TURN

_IN = "IN (SELECT value FROM json_each(?))"


def forget(
    archive: Archive, config: Config, uids: Collection[int], sessions: Collection[str]
) -> bool:
    """Call it before the rows go. True if a hub will be told.

    It queues tombstones for what was ever sent, and wipes the text from the outbox.
    """
    holders = {
        ids.shown(uid): name
        for uid, name in archive.rows(
            f"""SELECT uid, name FROM events e JOIN sessions s ON s.id = e.session
            WHERE uid {_IN} AND kind IN ({CODES["user"]}, {CODES["assistant"]})""",
            _json(uids),
        )
    }
    # Codex's app-server would still give the text, were it made the reader later.
    is_codex = any(name.startswith("codex:") for name in [*sessions, *holders.values()])
    if not (is_codex or outboxes.exists(config.folder)):
        return False
    now = time.time_ns() // 1_000_000
    ended = dict(
        archive.rows(f"SELECT name, ended FROM sessions WHERE name {_IN}", _json(sessions))
    )
    whole = {name: max(now, ended.get(name) or 0) for name in sessions}
    with outboxes.opened(config.folder) as outbox:
        with outbox.transaction():
            if stones := _bury(outbox, holders, whole, now):
                outbox.add_tombstones(stones)
        outbox.shrink()
        sql = "SELECT 1 FROM batches WHERE instr(subject, ?) = 1"
        return outbox.row(sql, TOMBSTONES) is not None


def _bury(
    outbox: Outbox, holders: dict[str, str], whole: dict[str, int], now: int
) -> list[wire.Tombstone]:
    known = dict(outbox.rows("SELECT name, reader FROM subjects"))
    # Which of the app-server's ids is the purged event's cannot be told. So all of them go, and
    # what stays is sent anew from the archive.
    foreign = [name for name in {*whole, *holders.values()} if known.get(name, READER) != READER]
    sql = f"SELECT id FROM records WHERE subject {_IN} AND id != '' AND instr(id, ?) != 1"
    going = [*holders, *(id for (id,) in outbox.rows(sql, _json(foreign), TURN))]
    sent = outbox.rows(f"DELETE FROM records WHERE id {_IN} RETURNING subject, id", _json(going))
    # Forks hold copies, and another device may have sent what this one had not yet.
    places = {*sent, *((name, id) for id, name in holders.items() if name in known)}
    stones = [wire.Tombstone(wire.key(name), whole[name]) for name in whole if name in known]
    stones += [wire.Tombstone(wire.key(name), now, id) for name, id in places if name not in whole]
    touched = {*whole, *holders.values(), *(name for name, _ in sent)}
    outbox.withdraw(touched)

    many = outbox.connection.executemany
    many("DELETE FROM records WHERE subject = ?", [(name,) for name in whole])
    many("INSERT OR IGNORE INTO purged_events VALUES (?)", [(id,) for id in holders])
    many("REPLACE INTO purged_sessions VALUES (?, ?)", list(whole.items()))
    many("INSERT OR IGNORE INTO purged_sessions VALUES (?, -1)", [(name,) for name in touched])
    outbox.put(covered=False)
    return stones


def _json(values: Collection[object]) -> str:
    return msgspec.json.encode(list(values)).decode()
