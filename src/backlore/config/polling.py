"""`[polling]`: how often rooms are fetched."""

from typing import Annotated

from msgspec import Meta, Struct

from backlore.config import Config


class Polling(Struct, frozen=True, forbid_unknown_fields=True):
    sync_seconds: Annotated[float, Meta(gt=0, le=10**7)] = 300
    recheck_seconds: Annotated[float, Meta(ge=0, le=10**9)] = 3600


def of(config: Config) -> Polling:
    return config.table("polling", Polling)
