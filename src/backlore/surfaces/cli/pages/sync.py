from collections.abc import Iterator

from backlore import wire
from backlore.operations.sync import Rehearsal, Synced, SyncState
from backlore.surfaces.cli.pages import Page, parts
from backlore.surfaces.cli.style import age, counted, harmless, joined, paint
from backlore.text.times import iso


def synced(page: Page, reply: Synced) -> Iterator[str]:
    batches = counted(reply.batch_count, "batch", "es")
    sent = f"Sent {batches} ({_size(reply.bytes)})."
    yield sent if reply.batch_count else "Nothing new was sent."
    for each in reply.set_aside:
        yield f"{paint('red', f'Set aside: {each.subject}')}\n  {harmless(each.reason)}"


def rehearsal(page: Page, reply: Rehearsal) -> Iterator[str]:
    lead = ""
    for batch in reply.batches:
        if batch.sequence == batch.first:
            yield from _heading(batch)
        lead += batch.lead
        for message in batch.messages:
            yield "  " + joined(
                paint("cyan", message.kind), iso(message.time), paint("dim", message.model)
            )
            yield _indented(lead + message.text)
            lead = ""
        for each in batch.definitions:
            yield "  " + joined(*map(harmless, (each.source, each.name, each.description)))
            yield _indented(lead + each.text)
            lead = ""
        for stone in batch.tombstones:
            yield harmless(f"  {stone.message or stone.session}")
        if batch.manifest is not None:
            yield "  " + paint(
                "dim", f"a list of the {counted(len(batch.manifest), 'id')} that stay"
            )
    messages = counted(sum(len(batch.messages) for batch in reply.batches), "message")
    batches = counted(len(reply.batches), "batch", "es")
    yield f"\nNothing was sent. {messages} would go, in {batches}; --json shows every field."


def sync_state(page: Page, reply: SyncState) -> Iterator[str]:
    if reply.url:
        yield joined(paint("bold", reply.url), harmless(reply.user or ""), f"device {reply.device}")
        yield joined(
            counted(reply.session_count, "session"),
            f"heartbeat {age(reply.heartbeat_at)}",
            f"sent {age(reply.sent_at)}",
            f"backfill {age(reply.backfilled_at)}" if reply.covered else "first run not finished",
        )
    for project in reply.projects:
        yield "  " + paint("dim", project)
    if reply.waiting_count:
        retry = f" Next attempt: {reply.next_attempt_at}." if reply.next_attempt_at else ""
        batches = counted(reply.waiting_count, "batch", "es")
        yield f"Waiting: {batches} ({_size(reply.waiting_bytes)}).{retry}"
    for problem in reply.problems:
        yield f"{paint('red', problem.cause)}\n  {harmless(problem.remedy)}"


def _heading(batch: wire.Batch) -> Iterator[str]:
    if session := batch.session:
        facts = (batch.project, session.id, session.model, session.agent, session.parent)
        yield paint("bold", session.title or "(untitled)")
        yield "  " + joined(*(paint("dim", each) for each in facts))
    else:
        yield paint("bold", f"Agent definitions of {batch.project}" if batch.project else "Remove")


def _indented(text: str) -> str:
    return "    " + harmless(text).replace("\n", "\n    ")


def _size(size: int) -> str:
    return parts.megabytes(size) if size >= 100_000 else f"{size / 1000:.1f} kB"
