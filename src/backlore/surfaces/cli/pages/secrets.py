from collections.abc import Iterator

from backlore.operations.secrets import Leaks
from backlore.surfaces.cli.pages import Page, parts
from backlore.surfaces.cli.style import counted, harmless, joined, paint


def leaks(page: Page, reply: Leaks) -> Iterator[str]:
    if not reply.total:
        yield "No credential of a kind that backlore knows was found."
    for kind in reply.kinds:
        count = counted(kind.credential_count, "credential")
        yield f"{paint('bold', kind.secret)}: {count} in {counted(kind.event_count, 'event')}"
        for leak in (each for each in reply.secrets if each.secret == kind.secret):
            yield "  " + joined(
                f"#{leak.credential}",
                paint("yellow", leak.id),
                f"line {leak.line:,}" if leak.line > 1 else None,
                harmless(leak.tool or leak.kind),
                harmless(leak.project or leak.session),
                parts.when(leak.time),
            )
            yield f"    {harmless(leak.snippet)}"
        yield ""
