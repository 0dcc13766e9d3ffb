"""`setup`."""

import os
from typing import Annotated, Literal

from msgspec import Meta, Struct

from backlore.operations.context import Context
from backlore.operations.registry import PEOPLE, operation

ClientName = Literal["claude", "codex", "gemini", "opencode", "pi", "copilot", "cursor", "vscode"]


class Setup(Struct, kw_only=True):
    client: Annotated[
        ClientName | None, Meta(description="The client. Without one, those found are offered.")
    ] = None
    dry_run: Annotated[bool, Meta(description="Only show what would change.")] = False
    remove: Annotated[bool, Meta(description="Take out what setup put in.")] = False
    yes: Annotated[bool, Meta(description="Do not ask.")] = False


class Change(Struct, kw_only=True):
    what: str
    path: str
    detail: str | None

    def __str__(self) -> str:
        return f"  {self.what}: {self.path}" + (f"\n      {self.detail}" if self.detail else "")


class ClientSetup(Struct, kw_only=True):
    client: str
    title: str
    changes: list[Change]
    applied: bool = False
    notes: list[str]


class SetupReport(Struct, kw_only=True):
    clients: list[ClientSetup]
    removing: bool
    hint: str | None


@operation(example="setup claude", positional="client", writes=True, callers=PEOPLE)
def setup(context: Context, request: Setup) -> SetupReport:
    """Connect an agent: register the MCP server, and install the skill and the hook.

    The rest of each config file is kept, and nothing is done twice.
    """
    from shutil import which

    from backlore.clients import catalog, edits, files

    env, remove = context.env, request.remove
    known = catalog.clients(env)
    found = [
        name
        for name, client in known.items()
        if os.path.isdir(client.folder)
        or os.path.exists(client.servers_file)
        or which(client.program, path=env.get("PATH", ""))
    ]
    names = [request.client] if request.client else found
    reports = []
    for name in names:  # All are planned first, so that a bad file stops everything.
        planned, notes = edits.edits_for(known[name], env, remove)
        changes = [Change(what=edit.what, path=edit.path, detail=edit.detail) for edit in planned]
        reports.append(
            ClientSetup(client=name, title=known[name].title, changes=changes, notes=notes)
        )
    for report in reports:
        if report.changes and _is_wanted(context, request, report):
            client = known[report.client]
            # Planned again: the client may have saved its settings while the question stood.
            for edit in edits.edits_for(client, env, remove)[0]:
                files.apply(edit)
            report.applied = True
            if client.advice and not remove:
                report.notes.append(client.advice)
    hint = None
    if not names:
        hint = f"No client was found. To set one up all the same, name it: {', '.join(known)}."
    elif any(report.applied for report in reports):
        hint = "Sessions that are running see the change once they are restarted."
    elif any(report.changes for report in reports):
        is_offer = not (request.client or request.dry_run or context.ask)
        hint = "Nothing was changed." + " Name a client, or pass --yes for all." * is_offer
    return SetupReport(clients=reports, removing=remove, hint=hint)


def _is_wanted(context: Context, request: Setup, report: ClientSetup) -> bool:
    if request.dry_run or request.yes:
        return not request.dry_run
    if context.ask is None:
        return request.client is not None
    verb = "Remove these from" if request.remove else "Add these to"
    return context.ask("\n".join([*map(str, report.changes), f"{verb} {report.title}?"]))
