"""Read what services and exports write."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from backlore.text.clean import without_surrogates

_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


def decoded(data: bytes | str) -> Any:
    """Raises ValueError. Half an emoji, which services leave where they cut a text, is no fault."""
    try:
        try:
            return msgspec.json.decode(data)
        except ValueError:
            text = data if isinstance(data, str) else data.decode("utf-8-sig", "replace")
            return json.loads(without_surrogates(json.dumps(json.loads(text), ensure_ascii=False)))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def microseconds(stamp: str) -> int:
    """Exact, as a float would not be. Raises ValueError."""
    moment = datetime.fromisoformat(stamp.strip())
    count = ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND
    if count < 0:
        raise ValueError("a time before 1970")
    return count


def timestamp(microseconds: int) -> str:
    return (_EPOCH + microseconds * _MICROSECOND).isoformat(timespec="microseconds")


def milliseconds(microseconds: int) -> int:
    return microseconds // 1000


def strings_in(value: object, keys: tuple[str, ...]) -> list[str]:
    """The strings under any of `keys`, at any depth of a card or layout."""
    if isinstance(value, list):
        return [text for item in value for text in strings_in(item, keys)]
    if not isinstance(value, dict):
        return []
    own = [text for key in keys if isinstance(text := value.get(key), str)]
    return own + strings_in(list(value.values()), keys)


def lines(*parts: str | None) -> str:
    """Cards repeat the message's own text, so a part that is already there is left out."""
    kept: list[str] = []
    for part in parts:
        if part and part.strip() and part not in kept:
            kept.append(part)
    return "\n".join(kept)


def attached(name: str | None) -> str | None:
    return f"[attachment: {name}]" if name else None
