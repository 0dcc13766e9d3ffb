"""Where credentials sit in the archive. Their values never leave this module."""

from typing import NamedTuple

import msgspec
from msgspec import Struct

from backlore.archive.database import Archive
from backlore.archive.reader import Reader, Row
from backlore.archive.selection import Where
from backlore.archive.shelf import Shelf
from backlore.model import Kind

_AROUND = 50  # Characters on each side of a label.


class Sighting(NamedTuple):
    secret: str
    credential: int
    row: Row
    piece: int
    label: int


class Leak(Struct, kw_only=True):
    secret: str  # Its kind, as in the label.
    credential: int  # The same number within a kind means the same value.
    id: str
    session: str
    project: str | None
    kind: Kind
    tool: str | None
    time: str
    line: int
    snippet: str


def sightings(archive: Archive, where: Where) -> list[Sighting]:
    """Each credential's first place in each event: by kind and credential, then newest first."""
    numbers: dict[str, dict[str, int]] = {}
    found: dict[tuple[str, int, int], Sighting] = {}
    for *fields, piece in archive.connection.execute(
        f"""SELECT e.time, e.position, e.id, e.session, e.kind, e.first_piece, e.pieces, p.id
        FROM events e CROSS JOIN pieces p ON p.id BETWEEN first_piece AND first_piece + e.pieces - 1
        WHERE p.secrets NOTNULL AND {where.sql} ORDER BY e.time, e.position, p.id""",
        where.values,
    ):
        row, stored = Row(*fields), Shelf(archive).load(piece)
        text = stored.original()
        for label, (start, end, kind) in enumerate(msgspec.json.decode(stored.secrets or "[]")):
            seen = numbers.setdefault(kind, {})
            number = seen.setdefault(text[start:end], len(seen) + 1)
            sighting = Sighting(kind, number, row, piece - row.first_piece, label)
            found.setdefault((kind, number, row.id), sighting)
    return sorted(found.values(), key=lambda s: (s.secret, s.credential, -s.row.time))


def leak_of(reader: Reader, sighting: Sighting) -> Leak:
    text, facts = reader.text(sighting.row), reader.facts(sighting.row)
    piece = text.piece(sighting.piece)
    label = piece.labels[sighting.label]
    begin = max(label.start - _AROUND, piece.shown.rfind("\n", 0, label.start) + 1)
    end = label.end + len(piece.shown[label.end : label.end + _AROUND].partition("\n")[0])
    snippet = text.show(
        text.outside_labels(piece.start + begin, forwards=False),
        text.outside_labels(piece.start + end, forwards=True),
    )
    return Leak(
        secret=sighting.secret,
        credential=sighting.credential,
        id=facts.id,
        session=facts.session,
        project=reader.sessions.origin(sighting.row.session)[1],
        kind=facts.kind,
        tool=facts.tool,
        time=facts.time,
        line=text.line_at(piece.start + label.start),
        snippet=snippet.strip(),
    )
