from collections.abc import Iterator

from backlore.operations.hub import Devices, Invitation
from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.style import age, harmless, joined, paint
from backlore.surfaces.commands.hub import HubAddress


def hub_address(page: Page, reply: HubAddress) -> Iterator[str]:
    yield f"The hub is serving at {paint('bold', reply.url)}"
    if reply.data:
        yield harmless(f"Its PostgreSQL is in {reply.data}")
    yield "`backlore hub user add NAME` gives a code to log in with."


def invitation(page: Page, reply: Invitation) -> Iterator[str]:
    whose = f"the new user {reply.user}" if reply.new_user else f"another device of {reply.user}"
    yield harmless(f"A code for {whose}, good once until {reply.expires_at}:")
    yield f"  {paint('bold', reply.code)}"
    yield "Give it to `backlore login URL`, or to the hub's page in a browser."


def devices(page: Page, reply: Devices) -> Iterator[str]:
    for device in reply.devices:
        yield joined(
            paint("bold", device.id),
            harmless(device.user),
            harmless(device.name),
            f"last contact {age(device.contacted_at)}",
            paint("red", f"revoked {age(device.revoked_at)}" if device.revoked_at else None),
        )
    if not reply.devices:
        yield "No device has logged in."
