"""`[query]`: the limits of `query` and `attune`."""

from typing import Annotated

from msgspec import Meta, Struct

from backlore.config import Config
from backlore.errors import Refusal

_ADVICE = {
    "seconds": "Narrow it with filters, and find text with search(), not with LIKE.",
    "memory_mb": "Keep less at a time, such as substr(text, 1, 200).",
    "rows": "Aggregate, or ask for fewer at a time.",
    "result_bytes": "Return less: count, slice or pick fields.",
    "result_depth": "Return a flatter value.",
}


class Limits(Struct, forbid_unknown_fields=True):
    seconds: Annotated[float, Meta(gt=0, le=3600)] = 10.0
    memory_mb: Annotated[int, Meta(ge=16, le=1 << 20)] = 256
    rows: Annotated[int, Meta(ge=1, le=10**9)] = 10_000
    result_bytes: Annotated[int, Meta(ge=100)] = 200_000
    result_depth: Annotated[int, Meta(ge=1, le=200)] = 32

    def passed(self, name: str) -> Refusal:
        message = f"The code went past the limit {name} = {getattr(self, name):,.10g}."
        return Refusal(
            "limit", message, f"{_ADVICE[name]} The limit is set under [query] in config.toml."
        )


def of(config: Config) -> Limits:
    return config.table("query", Limits)
