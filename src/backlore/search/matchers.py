"""Check a candidate's real text. Each mode is one matcher."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from backlore.archive.masked import Text
from backlore.errors import bad_request
from backlore.model import OUTPUTS, Kind
from backlore.text.fold import fold, unfold
from backlore.text.words import is_unspaced

NEAR = 2000  # In an output, the terms of a fallback must lie within this many characters.
_SHORTEST_TERM = 3


class Found(NamedTuple):
    """A match, kept in folded terms: mapping it back is only worth it for hits that are shown."""

    piece: int
    start: int
    length: int
    is_folded: bool = True

    def span(self, text: Text) -> tuple[int, int]:
        if not self.is_folded:
            return self.start, self.start + self.length
        return _offset(text, self.piece, self.start), _offset(text, self.piece, sum(self[1:3]))


class Matcher(Protocol):
    mode: str
    # A match has all the folded strings of one of these lists; see `plan`.
    required: list[list[str]]

    def match(self, text: Text, kind: Kind, pieces: Sequence[int]) -> list[Found] | None:
        """`pieces` are those, in order, where the first required string may start."""


class Everything:
    """For a search by filters alone."""

    mode = "filter"

    def __init__(self) -> None:
        self.required: list[list[str]] = [[]]

    def match(self, text: Text, kind: Kind, pieces: Sequence[int]) -> list[Found] | None:
        return []


class Terms:
    """Every term, anywhere. A phrase is one term."""

    def __init__(self, mode: str, terms: list[str], near: bool = False) -> None:
        self.mode, self.near = mode, near
        self.terms = sorted(dict.fromkeys(map(fold, terms)), key=len, reverse=True)
        self.required = [self.terms]

    def match(self, text: Text, kind: Kind, pieces: Sequence[int]) -> list[Found] | None:
        if self.near and kind in OUTPUTS and len(self.terms) > 1:
            return next(filter(None, (self._together(text, number) for number in pieces)), None)
        found: list[Found] = []
        for term in self.terms:
            places = (
                _find(text, number, term)
                for number in (pieces if not found else _from(text, found[0].piece))
            )
            if (place := next(filter(None, places), None)) is None:
                return None
            found.append(place)
        return found

    def _together(self, text: Text, number: int) -> list[Found] | None:
        """The first stretch of NEAR characters round this piece in which every term starts."""
        reach = NEAR + len(self.terms[0])
        before = text.piece(number - 1).folded[-NEAR:] if number else ""
        around = before + text.piece(number).folded + _following(text, number, reach)
        starts = [around.find(term) for term in self.terms]
        while min(starts) >= 0 and max(starts) - min(starts) > NEAR:
            first = starts.index(min(starts))
            starts[first] = around.find(self.terms[first], max(starts) - NEAR)
        if min(starts) < 0:
            return None
        base = number - 1 if before else number
        shift = len(text.piece(base).folded) - len(before) if before else 0
        return [Found(base, at + shift, len(t)) for at, t in zip(starts, self.terms, strict=True)]


class Regex:
    mode = "regex"

    def __init__(self, pattern: str) -> None:
        import re2

        from backlore.search.literals import required

        options = re2.Options()
        options.log_errors, options.never_capture = False, True
        try:
            re2.compile(
                pattern.encode(), options
            )  # Alone first, so that errors quote what was typed.
            self.compiled = re2.compile(b"(?m)" + pattern.encode(), options)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace") if error.args else "it is not valid"
            remedy = (
                "RE2 has no lookaround or backreferences. Escape special characters with \\,"
                " or use mode=phrase for plain text."
            )
            raise bad_request(f"The regular expression is bad: {cause}.", remedy) from None
        self.required = [sorted(each, key=len, reverse=True) for each in required(pattern)]

    def match(self, text: Text, kind: Kind, pieces: Sequence[int]) -> list[Found] | None:
        # A match may be of any length, so only the whole text can tell.
        whole = b"".join(text.piece(number).searchable.encode() for number in range(text.count))
        at = 0
        while at <= len(whole) and (match := self.compiled.search(whole, at)):
            if not (match[0] and not match[0].strip(b"\0")):
                start = len(whole[: match.start()].decode(errors="ignore"))
                return [Found(0, start, len(match[0].decode(errors="ignore")), is_folded=False)]
            at = match.end()  # It lies wholly inside a mask.
        return None


def terms_of(query: str) -> list[str]:
    """Spaces part the terms, double quotes group them, and a stray quote is dropped."""
    if query.count('"') % 2:
        query = "".join(query.rsplit('"', 1))
    terms = (term.replace('"', "") for term in re.findall(r'(?:"[^"]*"|[^\s"])+', query))
    return [term for term in terms if term]


def fallback_for(query: str) -> Terms | None:
    """What `auto` tries when the phrase is nowhere, unless that would be the same search."""
    terms = [t for t in terms_of(query) if len(t) >= _SHORTEST_TERM or is_unspaced(t)]
    return Terms("words", terms, near=True) if terms and terms != [query] else None


def _find(text: Text, number: int, term: str) -> Found | None:
    folded = text.piece(number).folded
    at = folded.find(term)
    if at < 0 and number + 1 < text.count:
        edge = max(0, len(folded) - len(term) + 1)
        at = (folded[edge:] + _following(text, number, len(term) - 1)).find(term)
        at += edge if at >= 0 else 0
    return Found(number, at, len(term)) if at >= 0 else None


def _following(text: Text, number: int, length: int) -> str:
    following = ""
    while len(following) < length and (number := number + 1) < text.count:
        following += text.piece(number).folded[: length - len(following)]
    return following


def _from(text: Text, first: int) -> Iterator[int]:
    """Every piece, starting with the one that is likeliest to have the other terms too."""
    yield from range(first, text.count)
    yield from range(first)


def _offset(text: Text, number: int, folded_offset: int) -> int:
    while folded_offset > len(text.piece(number).folded):
        folded_offset -= len(text.piece(number).folded)
        number += 1
    piece = text.piece(number)
    return piece.start + unfold(piece.searchable, piece.folded, folded_offset)
