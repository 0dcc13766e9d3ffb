from collections.abc import Iterator

from backlore.operations.doctor import Diagnosis
from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.style import counted, harmless, paint

_COLOURS = {"ok": "green", "repaired": "cyan", "warning": "yellow", "fault": "red"}


def diagnosis(page: Page, reply: Diagnosis) -> Iterator[str]:
    width = max(len(check.name) for check in reply.checks) + 2
    for check in reply.checks:
        status = paint(_COLOURS[check.status], f"{check.status:<10}")
        yield f"{status}{harmless(check.name):<{width}}{harmless(check.detail)}"
        if check.remedy:
            yield " " * (10 + width) + paint("dim", check.remedy)
    faults, warnings = (sum(c.status == s for c in reply.checks) for s in ("fault", "warning"))
    summary = counted(faults, "fault") if faults else "No faults"
    yield paint("bold", f"\n{summary}{', ' + counted(warnings, 'warning') if warnings else ''}.")
