"""What the index calls a word, in a text and in a query.

A word is a run of letters and digits, as folded UTF-8. In scripts that are written without spaces,
and among symbols, each character is a word. The rule uses fixed ranges, not Unicode's tables, so
that it is the same under every Python.
"""

import re
from functools import cache
from typing import NamedTuple

LONGEST_WORD = 128  # Longer runs, such as base64, are indexed as overlapping slices.
LONGEST_FRAGMENT = 24  # Their overlap: a fragment this long lies whole in some slice.

_SEPARATORS = bytes(b if b > 127 or chr(b).isalnum() else 32 for b in range(256))
_HEX = b"0123456789abcdef"


class Fragment(NamedTuple):
    """Part of a query that some word of a matching text must contain."""

    text: bytes
    starts_word: bool
    ends_word: bool


@cache
def _lone_character() -> re.Pattern[str]:
    # Thai, Lao, Tibetan, Myanmar, Khmer and all from U+2000. Negated, as that compiles faster.
    return re.compile("[^\0-\u0dff\u10a0-\u177f\u1800-\u1fff]")


def distinct_words(folded: str) -> set[bytes]:
    lone: set[str] = set()
    if not folded.isascii():
        lone = set(_lone_character().findall(folded))
        folded = _lone_character().sub(" ", folded) if lone else folded
    words = set(folded.encode().translate(_SEPARATORS).split())
    if len(folded) > LONGEST_WORD // 4 and max(map(len, words), default=0) > LONGEST_WORD:
        for word in [word for word in words if len(word) > LONGEST_WORD]:
            words.remove(word)
            starts = range(0, len(word) - LONGEST_WORD, LONGEST_WORD - LONGEST_FRAGMENT)
            words.update(word[start : start + LONGEST_WORD] for start in starts)
            words.add(word[-LONGEST_WORD:])
    words.update(map(str.encode, lone))
    return words


def fragments(folded: str) -> list[Fragment]:
    """What the words of any text that contains `folded` must satisfy."""
    spaced = space_out(folded).encode().translate(_SEPARATORS)
    words = spaced.split()
    found = []
    for index, word in enumerate(words):
        starts = index > 0 or spaced[:1] == b" "
        ends = index < len(words) - 1 or spaced[-1:] == b" "
        if len(word) <= (LONGEST_WORD if starts and ends else LONGEST_FRAGMENT):
            found.append(Fragment(word, starts, ends))
        elif ends and not starts:
            found.append(Fragment(word[-LONGEST_FRAGMENT:], False, True))
        else:
            found.append(Fragment(word[:LONGEST_FRAGMENT], starts, False))
    return found


def space_out(text: str) -> str:
    """Put spaces round each character that is a word by itself."""
    return text if text.isascii() else _lone_character().sub(r" \g<0> ", text)


def is_unspaced(text: str) -> bool:
    """Whether it has letters of a script, such as Chinese, in which words are very short."""
    return not text.isascii() and any(map(str.isalpha, _lone_character().findall(text)))


def is_hex(word: bytes) -> bool:
    return not word.strip(_HEX)
