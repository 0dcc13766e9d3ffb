"""Check and rebuild what is derived from the stored text: indexes, vocabulary and counts."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

import apsw
import msgspec
from msgspec.structs import replace

from backlore.archive import inputs, vocabulary
from backlore.archive.database import Archive
from backlore.archive.entries import MESSAGE_CODES, Content, content_of
from backlore.archive.events import Events
from backlore.archive.pieces import Stored, cut, opened, unpack
from backlore.archive.sessions import Sessions
from backlore.archive.shelf import Shelf
from backlore.indexing import terminals

Show = Callable[[str], None]
_UNREADABLE = (
    ValueError,
    TypeError,
    EOFError,
    msgspec.DecodeError,
    apsw.CorruptError,
)
_ASKED = 500  # Events whose place in the index is looked up, besides the sum over all.
_LOST = "\n[backlore: a part of this text was lost to damage]\n"
_STRAYS = {
    "pieces": """id NOT IN (
        SELECT p.id FROM events JOIN pieces p
        ON p.id BETWEEN first_piece AND first_piece + pieces - 1)""",
    "files": "event NOT IN (SELECT id FROM events) OR path NOT IN (SELECT id FROM paths)",
    "copies": "uid NOT IN (SELECT uid FROM events) OR session NOT IN (SELECT id FROM sessions)",
}


def faults(archive: Archive, show: Show) -> list[str]:
    """Within one snapshot. Every event's words are derived again, so it takes a build's time."""
    found, expected = [], Counter[bytes]()
    messages, unreadable, misplaced, missigned = set[int](), 0, 0, 0
    every = archive.value("SELECT count(*) FROM events") // _ASKED + 1
    sql = "SELECT 1 FROM words WHERE words MATCH CAST(? AS TEXT) AND rowid = ?"
    for number, (row, _, content) in enumerate(_contents(archive, show, "Checking")):
        if content is None:
            unreadable += 1
            continue
        span = "SELECT id, bits FROM signatures WHERE id BETWEEN ? AND ?"
        missigned += archive.rows(span, row, row + len(content.pieces) - 1) != _signed(row, content)
        for some in content.words:
            expected.update(some.split())
        if content.prose is not None:
            messages.add(row)
        if number % every == 0 and (word := max(content.words[0].split(), key=len, default=b"")):
            misplaced += not archive.value(sql, b'"%b"' % word, row)
    if unreadable:
        found.append(f"events with missing or unreadable text: {unreadable:,}")
    if missigned:
        found.append(f"events whose signature does not match their text: {missigned:,}")
    archive.rows("CREATE VIRTUAL TABLE temp.indexed USING fts5vocab(main, words, row)")
    terms = archive.connection.execute("SELECT CAST(term AS BLOB), doc FROM temp.indexed")
    if _sum(terms) != _sum(iter(expected.items())) or misplaced:
        found.append("the word index does not match the text")
    archive.rows("DROP TABLE temp.indexed")
    if messages != {row for (row,) in archive.rows("SELECT id FROM prose_docsize")}:
        found.append("the ranking index does not match the messages")
    words = set(expected)
    with suppress(*_UNREADABLE):
        for blob in vocabulary.lists(archive):
            words.difference_update(blob.split())
    if words:
        found.append(f"words missing from the vocabulary: {len(words):,}")
    if count := len(_miscounted(archive)):
        found.append(f"sessions with wrong counts: {count:,}")
    if count := len(_lost_sessions(archive)):
        found.append(f"sessions that are missing, though they have events: {count:,}")
    for table, test in _STRAYS.items():
        if count := archive.value(f"SELECT count(*) FROM {table} WHERE {test}"):
            found.append(f"rows of `{table}` that belong to nothing: {count:,}")
    return found


def rebuild(archive: Archive, show: Show) -> int:
    """Inside a transaction. Gives the number of events of which no text could be read."""
    run, many = archive.rows, archive.connection.executemany
    for index in ("words", "prose"):
        run(f"INSERT INTO {index} ({index}) VALUES ('delete-all')")
    run("DELETE FROM signatures")
    broken, contents = [], _contents(archive, show, "Indexing")
    while batch := list(islice(contents, 500)):
        broken += [uid for _, uid, content in batch if content is None]
        sound = [(row, content) for row, _, content in batch if content is not None]
        many("INSERT INTO signatures VALUES (?, ?)", [s for each in sound for s in _signed(*each)])
        words = [each for row, content in sound for each in enumerate(content.words, row)]
        many("INSERT INTO words (rowid, text) VALUES (?, ?)", words)
        prose = [(row, content.prose) for row, content in sound if content.prose is not None]
        many("INSERT INTO prose (rowid, text) VALUES (?, ?)", prose)
    lost = _keep_what_is_left(archive, broken)
    if broken:
        read_again(archive)
    vocabulary.rebuild(archive)
    for id, source in _lost_sessions(archive):
        sql = "INSERT INTO sessions (id, name, source) VALUES (?, ?, ?)"
        run(sql, id, f"{source}:salvaged-{id}", source)
    for table, test in _STRAYS.items():
        run(f"DELETE FROM {table} WHERE {test}")
    Shelf(archive).sweep()
    _drop_unreadable_cursors(archive)
    for table in ("events", "usage"):
        run(f"UPDATE {table} SET model = NULL WHERE model NOT IN (SELECT id FROM models)")
    for kin in ("parent", "forked_from"):
        run(f"UPDATE sessions SET {kin} = NULL WHERE {kin} NOT IN (SELECT id FROM sessions)")
    sessions = Sessions(archive)
    sessions.changed(*_miscounted(archive))
    sessions.settle()
    return lost


def read_again(archive: Archive) -> None:
    """Whatever was lost comes back from the transcripts and logs that still exist."""
    inputs.forget_cursors(archive)
    terminals.forget_places(archive)


def _contents(archive: Archive, show: Show, verb: str) -> Iterator[tuple[int, int, Content | None]]:
    total, shelf = archive.value("SELECT count(*) FROM events"), Shelf(archive)
    sql = "SELECT id, uid, kind, first_piece, pieces FROM events ORDER BY id"
    for done, (row, uid, kind, first, count) in enumerate(archive.connection.execute(sql)):
        if done % 1000 == 0:
            show(f"{verb} events: {done:,} of {total:,}")
        try:
            stored = map(_unzeroed, map(shelf.load, range(first, first + count)))
            content = content_of(((each, opened(each)) for each in stored), kind)
        except _UNREADABLE:
            content = None
        yield row, uid, content


def _unzeroed(piece: Stored) -> Stored:
    """A failing disk leaves zeros, which no text has. Only a zstd frame would notice by itself."""
    if isinstance(piece.body, str) and "\0" in piece.body:
        raise ValueError("a piece of text has zeros")
    return piece


def _keep_what_is_left(archive: Archive, uids: list[int]) -> int:
    """It is marked as cut, so that the whole text replaces it if its source still has that."""
    events, kept = Events(archive), []
    for uid in uids:
        sql = "SELECT id, first_piece, pieces FROM events WHERE uid = ?"
        row, first, count = archive.row(sql, uid)
        shelf, ids = Shelf(archive), range(first, first + min(count, 100_000))
        parts = [_text_of(shelf, id) for id in ids]
        archive.rows("DELETE FROM pieces WHERE id BETWEEN ? AND ?", first, first + count - 1)
        archive.rows("UPDATE events SET pieces = 0 WHERE id = ?", row)
        if any(parts) and (placed := events.load(uid)):
            text, kind = "".join(part or _LOST for part in parts), placed.entry.kind
            content = content_of(cut(text, kind not in MESSAGE_CODES), kind)
            entry = replace(placed.entry, content=content, source_truncated=True)
            kept.append(placed._replace(entry=entry))
        archive.rows("DELETE FROM events WHERE id = ?", row)
        archive.rows("DELETE FROM files WHERE event = ?", row)
    Shelf(archive).sweep()  # Before new pieces take the ids of those that went.
    events.insert(kept)
    return len(uids) - len(kept)


def _drop_unreadable_cursors(archive: Archive) -> None:
    """Their transcripts and logs are then read from the start."""
    for table, column in (("cursors", "cursor"), ("terminals", "state")):
        sql = f"SELECT rowid, {column} FROM {table} WHERE length({column})"
        for row, frame in archive.rows(sql):
            try:
                msgspec.msgpack.decode(unpack(frame))
            except _UNREADABLE:
                archive.rows(f"DELETE FROM {table} WHERE rowid = ?", row)


def _signed(row: int, content: Content) -> list[tuple[int, bytes]]:
    return [(id, bits) for id, bits in enumerate(content.signatures, row) if bits]


def _text_of(shelf: Shelf, id: int) -> str | None:
    try:
        # One character: a longer notice could outweigh the whole text when that comes again.
        return re.sub("\0+", "\ufffd", shelf.load(id).original())
    except _UNREADABLE:
        return None


def _sum(counts: Iterator[tuple[bytes, int]]) -> int:
    return sum(zlib.crc32(word) * count for word, count in counts)


def _miscounted(archive: Archive) -> list[int]:
    rows = archive.rows(
        f"""SELECT id FROM sessions s LEFT JOIN (
            SELECT session, count(*) AS own, sum(kind IN {tuple(MESSAGE_CODES)}) AS said
            FROM events GROUP BY session
        ) ON session = s.id WHERE (events, messages, copies) <> (
            coalesce(own, 0), coalesce(said, 0),
            (SELECT count(*) FROM copies WHERE session = s.id))"""
    )
    return [id for (id,) in rows]


def _lost_sessions(archive: Archive) -> list[tuple[int, str]]:
    return archive.rows(
        """SELECT session, coalesce(min(source), 'unknown') FROM events e
        LEFT JOIN inputs i ON i.id = e.input
        WHERE session NOT IN (SELECT id FROM sessions) GROUP BY session"""
    )
