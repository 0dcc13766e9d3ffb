"""Every indexed word, in a few blobs. A byte search finds the words that contain a fragment.

A word may repeat, which costs a little space and spares the writer a set of all words.
"""

from collections.abc import Iterable
from itertools import islice

from backlore.archive.database import Archive
from backlore.text.words import Fragment, is_hex, not_hex

_SEAL_AT = 256 << 10  # Bytes of loose rows at which they become one row without repeats.
_CHECKED = 4 << 20  # The oldest sealed words include the common ones; only they are checked.
_HASH_LENGTH = 5
_MOST_GATHERED, _MOST_AT_ONCE = 100_000, 1 << 20  # Words, and bytes of words.


class Gathered(set[bytes]):
    """The words of one parcel. A huge output may have millions, which a set would hold dearly."""

    def __init__(self) -> None:
        self._spilled: list[tuple[bytes, bytes]] = []

    def update(self, *words: Iterable[bytes]) -> None:
        super().update(*words)
        if len(self) > _MOST_GATHERED:
            self._spilled.append(split(self))
            self.clear()

    def blobs(self) -> tuple[bytes, bytes]:
        ordinary, hashes = zip(*self._spilled, split(self), strict=True)
        return b" ".join(filter(None, ordinary)), b" ".join(filter(None, hashes))


def split(words: set[bytes]) -> tuple[bytes, bytes]:
    """Ordinary words and hashes apart: hashes are most of the bytes, and few queries need them."""
    ordinary = list(not_hex(words))
    in_hex = words.difference(ordinary)
    short = [word for word in in_hex if len(word) < _HASH_LENGTH]
    in_hex.difference_update(short)
    return b" ".join(ordinary + short), b" ".join(in_hex)


def add(archive: Archive, ordinary: list[bytes], hashes: list[bytes]) -> None:
    for are_hashes, blobs in enumerate((ordinary, hashes)):
        new, start = b" ".join(filter(None, blobs)), 0
        while start < len(new):
            end = new.find(b" ", start + _MOST_AT_ONCE) + 1 or len(new)
            _add(archive, new[start:end].strip(), are_hashes)
            start = end


def _add(archive: Archive, new: bytes, are_hashes: int) -> None:
    loose = "FROM vocabulary WHERE hashes = ? AND sealed = 0"
    size, rows = archive.row(f"SELECT total(length(words)), count(*) {loose}", are_hashes)
    is_due = size + len(new) >= _SEAL_AT or rows >= 200
    if is_due:
        words = set(new.split())
        for (blob,) in archive.rows(f"DELETE {loose} RETURNING words", are_hashes):
            words.update(blob.split())
        if not are_hashes:
            _drop_known(archive, words)
        new = b" ".join(words)
    if new:
        sql = "INSERT INTO vocabulary (hashes, sealed, words) VALUES (?, ?, ?)"
        archive.rows(sql, are_hashes, is_due, b" %b " % new)


def _drop_known(archive: Archive, words: set[bytes]) -> None:
    checked = 0
    sql = "SELECT words FROM vocabulary WHERE hashes = 0 AND sealed = 1 ORDER BY id"
    for (blob,) in archive.connection.execute(sql):
        words.difference_update(blob.split())
        if (checked := checked + len(blob)) >= _CHECKED:
            break


def expand(archive: Archive, fragment: Fragment, most: int) -> list[bytes] | None:
    """The words that hold a fragment, or None if there are more than `most`."""
    needle = b" " * fragment.starts_word + fragment.text + b" " * fragment.ends_word
    found: set[bytes] = set()
    sql = "SELECT words FROM vocabulary WHERE hashes <= ?"
    for (blob,) in archive.connection.execute(sql, (is_hex(fragment.text),)):
        end = 0
        while (at := blob.find(needle, end)) >= 0:
            end = blob.find(b" ", at + 1)
            found.add(blob[blob.rfind(b" ", 0, at + 1) + 1 : end])
            if len(found) > most:
                return None
    return sorted(found)


def forget(archive: Archive, words: set[bytes]) -> None:
    """Drop those of `words` that no event has any more."""
    sql = "SELECT 1 FROM words WHERE words MATCH CAST(? AS TEXT) LIMIT 1"
    gone = {word for word in words if not archive.value(sql, b'"%b"' % word)}
    for (id,) in archive.rows("SELECT id FROM vocabulary") if gone else ():
        held = archive.value("SELECT words FROM vocabulary WHERE id = ?", id).split()
        if not gone.isdisjoint(held):
            kept = b" ".join([word for word in held if word not in gone])
            archive.rows("UPDATE vocabulary SET words = ? WHERE id = ?", b" %b " % kept, id)


def rebuild(archive: Archive) -> None:
    """From the index, which is quicker than forgetting very many words."""
    archive.rows("DELETE FROM vocabulary")
    archive.rows("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, words, row)")
    terms = archive.connection.execute("SELECT CAST(term AS BLOB) FROM temp.terms")
    while words := {word for (word,) in islice(terms, 100_000)}:
        for are_hashes, blob in enumerate(split(words)):
            sql = "INSERT INTO vocabulary (hashes, sealed, words) VALUES (?, 1, ?)"
            archive.rows(sql, are_hashes, b" %b " % blob)
    archive.rows("DROP TABLE temp.terms")
