"""`[sync]`: what the connector sends to the hub, and how often."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from backlore.config import Config

_Seconds = Annotated[float, Meta(gt=0, le=10**7)]


class Sync(Struct, frozen=True, forbid_unknown_fields=True):
    projects: list[str] = []
    verbatim: bool = False  # Secrets in bodies go unmasked.
    active_seconds: _Seconds = 15
    backfill_seconds: _Seconds = 1800
    codex_reader: Literal["archive", "app-server"] = "archive"
    codex_command: Annotated[tuple[str, ...], Meta(min_length=1)] = ("codex", "app-server")


def of(config: Config) -> Sync:
    settings = config.table("sync", Sync)
    return replace(settings, projects=[config.path(each) for each in settings.projects])
