"""A match as a reply shows it."""

from msgspec.structs import asdict

from backlore.archive.directory import Resumer
from backlore.archive.masked import Text
from backlore.archive.reader import Reader
from backlore.archive.views import EventFacts
from backlore.search.find import Match

_BEFORE, _AFTER = 60, 140  # Characters round a match, within its line.
_LONGEST_MATCH = 400
_MOST_STRETCHES = 3


class Hit(EventFacts, kw_only=True):
    source: str
    project: str | None
    line: int
    column: int
    text_offset: int
    snippet: str
    highlights: list[tuple[int, int]]
    live: bool = False
    resume: str | None


def hit_of(reader: Reader, match: Match, resumer: Resumer) -> Hit:
    text = reader.text(match.row)
    head = text.peek(0, 1000)
    spans = [found.span(text) for found in match.found] or [(len(head) - len(head.lstrip()),) * 2]
    snippet, highlights = snippet_of(text, spans)
    source, project = reader.sessions.origin(match.row.session)
    offset = spans[0][0]
    line = min(text.line_at(offset), text.lines())
    return Hit(
        **asdict(reader.facts(match.row)),
        source=source,
        project=project,
        line=line,
        column=offset - text.start_of_line(line) + 1,
        text_offset=offset,
        snippet=snippet,
        highlights=highlights,
        live=match.row.session in reader.sessions.live,
        resume=reader.sessions.resume(match.row.session, resumer),
    )


def snippet_of(text: Text, spans: list[tuple[int, int]]) -> tuple[str, list[tuple[int, int]]]:
    """The line of each match, cut to size, with `…` wherever text is left out."""
    stretches: list[tuple[int, int]] = []
    for start, end in spans:
        is_shown = any(first <= start and end <= last for first, last in stretches)
        if not is_shown and len(stretches) < _MOST_STRETCHES:
            stretches.append(_stretch(text, start, min(end, start + _LONGEST_MATCH)))
    snippet, done = "", 0
    highlights: list[tuple[int, int]] = []
    for first, last in sorted(stretches):
        first = max(first, done)
        if last <= first:
            continue
        if first > done and (done or first > _BEFORE or text.peek(0, first).strip()):
            snippet += " … " if done else "…"
        shift = len(snippet) - first
        for start, end in sorted(spans):
            if (start := max(start, first)) < (end := min(end, last)):
                if highlights and start + shift <= highlights[-1][1]:
                    start, end = highlights[-1][0] - shift, max(end, highlights.pop()[1] - shift)
                highlights.append((start + shift, end + shift))
        snippet, done = snippet + text.show(first, last), last
    return snippet + "…" * bool(text.peek(done, done + _AFTER).strip()), highlights


def _stretch(text: Text, start: int, end: int) -> tuple[int, int]:
    before = text.peek(max(0, start - _BEFORE), start).rpartition("\n")[2].lstrip()
    after = text.peek(end, end + _AFTER + _BEFORE - len(before)).partition("\n")[0].rstrip()
    first, last = start - len(before), end + len(after)
    return text.outside_labels(first, forwards=False), text.outside_labels(last, forwards=True)
