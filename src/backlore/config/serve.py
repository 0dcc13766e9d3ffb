"""`[serve]`."""

from typing import Annotated

from msgspec import Meta, Struct

from backlore.config import Config


class Serve(Struct, forbid_unknown_fields=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65_535)] = 7411
    allowed_hosts: list[str] = []  # Names, besides loopback's, by which it may be reached.
    max_body_bytes: Annotated[int, Meta(ge=1024)] = 8 << 20
    requests_per_second: Annotated[int, Meta(ge=1)] = 500


def of(config: Config) -> Serve:
    return config.table("serve", Serve)
