from collections.abc import Iterator

from backlore.operations.setup import SetupReport
from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.style import harmless, paint


def setup_report(page: Page, reply: SetupReport) -> Iterator[str]:
    for client in reply.clients:
        if client.problem:
            yield f"{paint('bold', client.client)}: {paint('red', 'failed')}"
            yield f"  {harmless(client.problem)}"
            continue
        if not client.changes:
            state = "nothing to remove" if reply.remove else "already set up"
        elif client.applied:
            state = "removed" if reply.remove else "added"
        else:
            state = "would remove" if reply.remove else "would add"
        yield f"{paint('bold', client.client)}: {state}"
        for change in client.changes:
            yield from map(harmless, str(change).splitlines())
        yield from (f"  {harmless(note)}" for note in client.notes)
