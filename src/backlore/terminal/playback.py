"""A stretch of a log as it may leave the product: masked, with its colours and timing or as text.

A secret may be coloured, or typed with corrections, or begin before the stretch does. So secrets
are sought without the escapes, and in a margin on either side.
"""

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from msgspec import Struct

from backlore.terminal.escapes import ESCAPE, UP_AND_DOWN
from backlore.terminal.log import Chunk, Log
from backlore.terminal.screen import as_read
from backlore.text.secrets import find_secrets, mask

_MARGIN = 24 << 10  # Longer than any private key.
_ESCAPE = re.compile(ESCAPE)
# What moves the cursor back, so that the line may read otherwise than it was written.
_REDRAW = re.compile(r"\x08|\r(?!\r*\n)|\x1b\[[0-9]*[DGP@]")
# A line editor wraps a long line with a space and a CR. zsh then draws one character twice.
_WRAP = re.compile(
    r" \r(?!\x1b\[[0-9]*C)(?:\x1b\[[0-9;]*[Km])*(?:[^\r\n](?:\x1b\[[0-9;]*m)*\r(?!\r*\n))?"
)
# fish wraps with line breaks that follow a move up, or that one follows at once.
_SOFT_BREAK = r"(?<=\x1b\[A\r\r)\n|(?<=\r\r)\n(?=(?:\x1b\[[0-9;]*m|\x1b\(B){0,8}\x1b\[A)"
_LINE = re.compile(rf"[^\n]*(?:(?:{_SOFT_BREAK})[^\n]*)*\n?")


class Moment(Struct):
    time: int
    offset: int
    text: str  # With its colours and cursor moves; without titles, marks or other strings.
    columns: int  # Or 0, if unknown.
    rows: int


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def replay(log: Log, start: int, end: int, redacted: set[str]) -> list[Moment]:
    """The output in a range of bytes. Adjacent ranges join up. Adds masked kinds to `redacted`."""
    chunks: list[Chunk] = []
    for low, high in pairwise((max(0, start - _MARGIN), start, end, end + _MARGIN)):
        chunks += log.between(low, high)
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    texts = [decoder.decode(chunk.data) for chunk in chunks]
    text = "".join(texts)
    edits = _edits(text)
    starts = [edit.start for edit in edits]

    def whole(at: int) -> int:
        """What a chunk's edge cuts through goes to the later chunk."""
        index = bisect_right(starts, at) - 1
        return starts[index] if index >= 0 and at < edits[index].end else at

    moments = []
    edges = map(whole, accumulate(map(len, texts), initial=0))
    for chunk, (low, high) in zip(chunks, pairwise(edges), strict=True):
        if start <= chunk.offset < end and low < high:
            parts = []
            for edit in edits[bisect_right(starts, low - 1) : bisect_right(starts, high - 1)]:
                parts += [text[low : edit.start], edit.text]
                redacted.update(re.findall(r"^\[redacted: (\w+)", edit.text))
                low = edit.end
            shown = "".join([*parts, text[low:high]])
            moments.append(Moment(chunk.time, chunk.offset, shown, *chunk.size))
    return moments


def as_text(moments: list[Moment], redacted: set[str]) -> str:
    width = moments[-1].columns if moments else 0
    text = as_read("".join(moment.text for moment in moments).encode(), width)
    text, labels = mask(text, find_secrets(text))
    redacted.update(label.kind for label in labels)
    return text


def _edits(text: str) -> list[_Edit]:
    """In order, and apart: each secret, and each escape sequence outside of them."""
    escapes = list(_ESCAPE.finditer(text))
    edits = [_Edit(*e.span(), "" if _is_string(e[0]) else e[0]) for e in escapes]
    edits += [*_secrets(text, escapes), *_redrawn_secrets(text)]
    merged: list[_Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if merged and edit.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(edit.end, merged[-1].end))
        else:
            merged.append(edit)
    return merged


def _is_string(escape: str) -> bool:
    """Those hold text that no screen shows: a clipboard, or a command line in another encoding."""
    return escape[1:2] in ("]", "P", "X", "^", "_", "k", "\\")


def _secrets(text: str, escapes: list[re.Match[str]]) -> Iterator[_Edit]:
    parts, origins, done = [], [], 0
    for escape in escapes:
        is_move = escape[0][1:2] == "[" and escape[0][-1] in "ABCEFGHdf"
        parts += [text[done : escape.start()], "\n" * is_move]
        origins += [done, escape.start()]
        done = escape.end()
    parts, origins = [*parts, text[done:]], [*origins, done]
    starts = list(accumulate(map(len, parts), initial=0))

    def origin(at: int) -> int:
        index = bisect_right(starts, at) - 1
        return origins[index] + at - starts[index]

    for start, end, kind in find_secrets("".join(parts)):
        yield _label(text, origin(start), origin(end - 1) + 1, kind)


def _redrawn_secrets(text: str) -> Iterator[_Edit]:
    """A line that only reads as a secret once it is drawn is masked as a whole."""
    for line in _LINE.finditer(text):
        if (is_wrapped := UP_AND_DOWN in line[0]) or _REDRAW.search(line[0]):
            drawn = as_read(_WRAP.sub("", line[0]).encode())
            written = _ESCAPE.sub("", line[0])
            for start, end, kind in find_secrets(drawn):
                if is_wrapped or drawn[start:end] not in written:
                    yield _label(text, *line.span(), kind)


def _label(text: str, start: int, end: int, kind: str) -> _Edit:
    breaks = text.count("\n", start, end) - text.count(UP_AND_DOWN, start, end)
    return _Edit(start, end, f"[redacted: {kind}]" + "\r\n" * breaks)
