"""Replies as compact text, for people and agents alike."""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from backlore.archive.views import Coverage, EventFacts, EventView, SessionView
from backlore.operations.context import History, Problem
from backlore.surfaces.cli.style import age, as_flags, counted, harmless, joined, paint
from backlore.text.paths import last_part

if TYPE_CHECKING:
    from backlore.operations.read import Events
    from backlore.operations.search import Hits
    from backlore.operations.sessions import SessionList
    from backlore.operations.upkeep import Built, State
    from backlore.search.hits import Hit

_COLOURS = {"user": "green", "assistant": "cyan", "reasoning": "cyan", "summary": "cyan"}
_WIDE_LINE = 1000
_MOST_PROBLEMS = 20


def render(command: str, values: Mapping[str, Any], reply: Any) -> str:
    page = _Page(command, values)
    renderers: dict[str, Callable[[Any], Iterator[str]]] = {
        "Hits": page.hits,
        "Events": page.events,
        "SessionList": page.sessions,
        "Built": page.built,
        "State": page.state,
    }
    lines = list(renderers[type(reply).__name__](reply))
    if reply.hint:
        lines.append(harmless(as_flags(reply.hint)))
    if isinstance(reply, History):
        masked = f"Masked: {', '.join(reply.redacted)}. " if reply.redacted else ""
        lines.append(paint("dim", masked + reply.note))
    if command == "demo":
        lines.append("\nThis history is made up. For your own, run: backlore search QUERY")
    if degraded := getattr(reply, "degraded", None):
        print(harmless(f"backlore: {as_flags(degraded)}"), file=sys.stderr)
    return "\n".join(lines)


class _Page:
    def __init__(self, command: str, values: Mapping[str, Any]) -> None:
        self.is_demo, self.values = command == "demo", values
        self.resumes: set[str] = set()

    def hits(self, reply: "Hits") -> Iterator[str]:
        for hit in reply.hits:
            yield from self._hit(hit)
        if reply.related:
            yield "No hits. These messages may be related:\n"
        for hit in reply.related:
            yield from self._hit(hit)
        total = counted(reply.total, "hit") if reply.total else "No hits"
        total = total if reply.total_exact or not reply.total else f"At least {total}"
        how = {"words": " for all the words", "ranked": ", best first,"}.get(reply.match_mode, "")
        found = paint("bold", total) + how * bool(reply.total)
        left_out = f" Left out: {', '.join(reply.searched.left_out)}." * bool(
            reply.searched.left_out
        )
        yield f"{found} in {_coverage(reply.searched)}." + paint("dim", left_out)

    def _hit(self, hit: "Hit") -> Iterator[str]:
        project = paint("bold", last_part(hit.project)) if hit.project else None
        yield joined(paint("magenta", hit.source), project, age(hit.time), *_what(hit))
        yield _snippet(hit)
        yield "  " + paint("dim", self._how_to_open(hit) + self._resume(hit.resume, "  ·  ")) + "\n"

    def _how_to_open(self, hit: "Hit") -> str:
        command = f"backlore {'demo --read' if self.is_demo else 'read'} {hit.id}"
        # Far along one huge line, a window round the line would not reach the match.
        if hit.column > _WIDE_LINE and not self.is_demo:
            return f"{command} --text-offset {hit.text_offset - 200}"
        return f"{command} --line {hit.line}" if hit.line > 1 else command

    def _resume(self, command: str | None, lead: str) -> str:
        """Once a page is enough."""
        if command is None or command in self.resumes:
            return ""
        self.resumes.add(command)
        return lead + command

    def events(self, reply: "Events") -> Iterator[str]:
        yield from self._session(reply.session)
        yield ""
        shown = [event.id for event in reply.events]
        if reply.prompt and reply.prompt.id not in shown:
            yield from self._event(reply.prompt, None)
        for event in reply.events:
            is_opened = event.id == self.values.get("id", self.values.get("read"))
            yield from self._event(event, self.values.get("line") if is_opened else None)
        if not reply.events:
            yield "No events."

    def _event(self, event: EventView, line: int | None) -> Iterator[str]:
        yield joined(*_what(event), paint("dim", event.time), paint("dim", event.id))
        lines = event.text.removesuffix("\n").split("\n")
        is_numbered = line is not None or event.text_offset > 0
        for number, text in enumerate(lines, event.line):
            margin = f"{'>' if number == line else ' '}{number:>6}  " if is_numbered else "  "
            yield paint("dim", margin) + (
                paint("match", text) if number == line else harmless(text)
            )
        if event.next_text_offset:
            rest = counted(event.total_chars - event.next_text_offset, "more character")
            yield paint("dim", f"  … {rest} ({counted(event.total_lines, 'line')} in all)")
        yield ""

    def sessions(self, reply: "SessionList") -> Iterator[str]:
        for session in reply.sessions:
            yield from self._session(session)
            if session.hit:
                yield _snippet(session.hit)
                matches = counted(session.matches or 0, "match", "es")
                yield "  " + paint(
                    "dim", f"{matches}; the newest: {self._how_to_open(session.hit)}"
                )
            yield ""
        if not reply.has_more:
            total = paint("bold", counted(reply.total, "session") if reply.total else "No sessions")
            yield (
                f"{total} matched in {_coverage(reply.searched)}."
                if reply.match_mode
                else f"{total}."
            )

    def _session(self, session: SessionView) -> Iterator[str]:
        yield paint("bold", " ".join((session.title or "(untitled)").split()))
        yield "  " + joined(
            paint("magenta", session.source),
            harmless(session.project or ""),
            harmless(session.branch or ""),
            age(session.ended),
            counted(session.event_count, "event"),
            counted(session.subagent_count, "subagent") if session.subagent_count else None,
        )
        yield "  " + paint("dim", session.id + self._resume(session.resume, "  ·  "))
        if relative := session.parent or session.forked_from:
            yield "  " + paint(
                "dim", f"{'subagent of' if session.parent else 'forked from'} {relative}"
            )

    def built(self, reply: "Built") -> Iterator[str]:
        totals = (
            f"{counted(reply.event_count, 'event')} in {counted(reply.session_count, 'session')}"
        )
        added = paint("bold", f"Added {counted(reply.added, 'event')}")
        yield f"{added}. The archive has {totals}."
        yield from _problems(reply.problems)

    def state(self, reply: "State") -> Iterator[str]:
        size = f"{reply.archive_bytes / 1e6:,.1f} MB"
        yield joined(
            paint("bold", reply.home), size, f"last took in history {age(reply.indexed_at)}"
        )
        yield _coverage(reply)
        for source in reply.sources:
            tokens = source.tokens
            sent = tokens.input + tokens.cache_read + tokens.cache_write
            yield f"\n{paint('magenta', source.source)}  {_coverage(source)}"
            if sent or tokens.output:
                yield f"  {sent:,} tokens in ({tokens.cache_read:,} cached), {tokens.output:,} out"
            for root in source.roots:
                yield "  " + paint("dim", root.path + ("" if root.exists else " (not there)"))
        if reply.problems or reply.hint:
            yield ""
        yield from _problems(reply.problems)


def _what(event: EventFacts) -> list[str]:
    call = f": {event.call}" if event.call and event.kind != "tool_call" else ""
    return [
        paint(_COLOURS.get(event.kind, "yellow"), event.kind),
        harmless(f"{event.tool}{call}" if event.tool else event.author or ""),
        paint("red", "failed" if event.error else None),
        paint("dim", "cut by the client" if event.source_truncated else None),
    ]


def _snippet(hit: "Hit") -> str:
    parts, done = ["  "], 0
    for start, end in hit.highlights:
        parts += [harmless(hit.snippet[done:start]), paint("match", hit.snippet[start:end])]
        done = end
    return "".join([*parts, harmless(hit.snippet[done:])]).replace("\n", "\n  ")


def _coverage(coverage: Coverage) -> str:
    counts = (
        f"{counted(coverage.event_count, 'event')} of {counted(coverage.session_count, 'session')}"
    )
    days = dict.fromkeys(time[:10] for time in (coverage.oldest, coverage.newest) if time)
    return f"{counts} ({' to '.join(days)})" if days else counts


def _problems(problems: list[Problem]) -> Iterator[str]:
    for problem in problems[:_MOST_PROBLEMS]:
        yield f"{paint('red', problem.input)}\n  {problem.cause}"
    if len(problems) > _MOST_PROBLEMS:
        yield f"And {len(problems) - _MOST_PROBLEMS:,} more; --json lists all."
