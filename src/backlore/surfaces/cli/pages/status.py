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
    for source in reply.sources:
        tokens = source.tokens
        sent = tokens.input + tokens.cache_read + tokens.cache_write
        logs = f" ({parts.megabytes(source.log_bytes)} of logs)" if source.log_bytes else ""
        size = f", {parts.megabytes(source.bytes)}{logs}" if source.bytes else ""
        yield f"\n{paint('magenta', source.source)}  {parts.coverage(source)}{size}"
        if sent or tokens.output:
            yield f"  {sent:,} tokens in ({tokens.cache_read:,} cached), {tokens.output:,} out"
        for root in source.roots:
            yield "  " + paint("dim", root.path + ("" if root.exists else " (not there)"))
    if reply.problems or reply.hint:
        yield ""
    yield from parts.problems(reply.problems)
