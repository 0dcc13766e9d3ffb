"""Put events into the tables and indexes, and take them out again without a trace."""

from typing import NamedTuple

from msgspec.structs import astuple

from backlore.archive import vocabulary
from backlore.archive.database import Archive
from backlore.archive.entries import MESSAGE_CODES, Content, Entry, content_of
from backlore.archive.pieces import Stored, cut, opened
from backlore.archive.schema import DAY_SHIFT, first_row
from backlore.model import File


class Placed(NamedTuple):
    """An entry with the session and input that it belongs to."""

    entry: Entry
    session: int
    input: int


class Events:
    """For use inside one transaction."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.inserted = 0
        self._paths: dict[str, int] = {}

    def insert(self, placed: list[Placed]) -> None:
        events, pieces, files, words, prose = [], [], [], [], []
        piece_id = (self.archive.value("SELECT max(id) FROM pieces") or 0) + 1
        day = row = -1
        # FTS5 writes a segment each time row ids go backwards, so they go in rising.
        for e, session, input in sorted(placed, key=lambda each: each.entry.time):
            if first_row(e.time) != day:
                day = first_row(e.time)
                row = self._next_row(day)
            content = e.content
            events.append(
                (row, e.uid, session, e.time, input, e.position, e.kind, e.tool, e.call, e.error,
                 e.source_truncated, e.model, e.author, piece_id, len(content.pieces), e.folder,
                 e.exit_code)
            )  # fmt: skip
            for file in e.files:
                files.append((row, self._path(file.path), file.changed))
            if content.prose is not None:
                prose.append((row, content.prose))
            for piece, its_words in zip(content.pieces, content.words, strict=True):
                pieces.append((piece_id, *astuple(piece)))
                words.append((row, its_words))
                piece_id, row = piece_id + 1, row + 1
        self.inserted += len(events)
        many = self.archive.connection.executemany
        many(f"INSERT INTO events VALUES ({', '.join('?' * 17)})", events)
        many("INSERT INTO pieces VALUES (?, ?, ?, ?, ?)", pieces)
        many("REPLACE INTO files VALUES (?, ?, ?)", files)
        many("INSERT INTO words (rowid, text) VALUES (?, ?)", words)
        many("INSERT INTO prose (rowid, text) VALUES (?, ?)", prose)

    def load(self, uid: int) -> Placed | None:
        """An archived event, unmasked. Its `content` has the pieces, and no words."""
        row = self.archive.row(
            "SELECT id, session, input, first_piece, pieces, time, position, kind, tool, call,"
            " error, source_truncated, model, author, folder, exit_code FROM events WHERE uid = ?",
            uid,
        )
        if row is None:
            return None
        id, session, input, first_piece, count, time, position, kind, tool, call, *rest = row
        error, is_cut, model, author, folder, exit_code = rest
        sql = "SELECT start, line, secrets, body FROM pieces WHERE id >= ? ORDER BY id LIMIT ?"
        content = Content(
            [Stored(*p) for p in self.archive.rows(sql, first_piece, count)], [], None
        )
        sql = "SELECT p.path, changed FROM files f JOIN paths p ON p.id = f.path WHERE event = ?"
        files = tuple(File(path, bool(changed)) for path, changed in self.archive.rows(sql, id))
        entry = Entry(
            uid, "", time, position, kind, tool, call, bool(error), bool(is_cut), model, author,
            files, False, [], content, folder, exit_code,
        )  # fmt: skip
        return Placed(entry, session, input)

    def remove(self, *olds: Entry) -> None:
        """They must come from `load`; afterwards they can be inserted again."""
        run = self.archive.rows
        words: list[tuple[int, bytes]] = []
        prose = []
        for old in olds:
            pieces = ((piece, opened(*astuple(piece))) for piece in old.content.pieces)
            content = old.content = content_of(pieces, old.kind, set())
            sql = "DELETE FROM events WHERE uid = ? RETURNING id, first_piece, pieces"
            row, first, count = self.archive.row(sql, old.uid)
            run("DELETE FROM pieces WHERE id BETWEEN ? AND ?", first, first + count - 1)
            run("DELETE FROM files WHERE event = ?", row)
            words += enumerate(content.words, row)
            if content.prose is not None:
                prose.append((row, content.prose))
        # Last and in rising order, so that FTS5 handles them as one lot.
        many = self.archive.connection.executemany
        many("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", sorted(words))
        many("INSERT INTO prose (prose, rowid, text) VALUES ('delete', ?, ?)", sorted(prose))

    def mask_again(self) -> None:
        """Apply today's secret rules to every event, also those whose transcripts are gone."""
        for (uid,) in self.archive.rows("SELECT uid FROM events"):
            old = self.load(uid)
            assert old is not None
            entry, words = old.entry, set[bytes]()
            pieces = list(cut(entry.content.original(), entry.kind not in MESSAGE_CODES))
            if [new.secrets for new, _ in pieces] != [p.secrets for p in entry.content.pieces]:
                self.remove(entry)
                entry.content = content_of(pieces, entry.kind, words)
                self.insert([old])
                ordinary, hashes = vocabulary.split(words)
                vocabulary.add(self.archive, [ordinary], [hashes])

    def _next_row(self, day: int) -> int:
        sql = "SELECT id + pieces FROM events WHERE id < ? ORDER BY id DESC LIMIT 1"
        return max(day, int(self.archive.value(sql, day + (1 << DAY_SHIFT)) or 0))

    def _path(self, path: str) -> int:
        if path not in self._paths:
            known = self.archive.value("SELECT id FROM paths WHERE path = ?", path)
            sql = "INSERT INTO paths (path) VALUES (?) RETURNING id"
            self._paths[path] = known or self.archive.value(sql, path)
        return self._paths[path]
