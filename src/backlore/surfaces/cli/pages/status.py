from collections.abc import Iterator

from backlore.operations.status import State
from backlore.surfaces.cli.pages import Page, parts
from backlore.surfaces.cli.style import age, joined, paint


def state(page: Page, reply: State) -> Iterator[str]:
    size = parts.megabytes(reply.archive_bytes + reply.log_bytes)
    yield joined(paint("bold", reply.home), size, f"last took in history {age(reply.indexed_at)}")
    yield parts.coverage(reply)
    if count := reply.pending_memories:
        yield f"Proposals that wait for you: {count:,}. See `backlore memories list`."
    absent = [s for s in reply.sources if not (s.event_count or any(r.exists for r in s.roots))]
    for source in [each for each in reply.sources if each not in absent]:
        tokens = source.tokens
        sent = tokens.input + tokens.cache_read + tokens.cache_write
        logs = f" ({parts.megabytes(source.log_bytes)} of logs)" if source.log_bytes else ""
        size = f", {parts.megabytes(source.bytes)}{logs}" if source.bytes else ""
        yield f"\n{paint('magenta', source.source)}  {parts.coverage(source)}{size}"
        if sent or tokens.output:
            yield f"  {sent:,} tokens in ({tokens.cache_read:,} cached), {tokens.output:,} out"
        yield from ("  " + paint("dim", root.path) for root in source.roots if root.exists)
    if absent:
        names = ", ".join(source.source for source in absent)
        yield paint("dim", f"\nNo history from: {names}. --json says where backlore looked.")
    if reply.problems or reply.hint:
        yield ""
    yield from parts.problems(reply.problems)
