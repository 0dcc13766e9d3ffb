"""Turn the strings that a match must contain into questions for the word index.

The index may offer too much, never too little: whatever is left out here, the text checks.
"""

from backlore.archive.entries import ONE_OF_SEVERAL, OVERLAP
from backlore.archive.reader import Reader
from backlore.text.words import Fragment, fragments

_GROUP = 50  # Words ORed in one statement. Thousands in one cost more than merging many.
_MOST_BESIDE, _MOST_ALONE = 1000, 10_000  # Words that one fragment may stand for.
_MOST_FRAGMENTS = 24
_SHORTEST_PREFIX = 3  # FTS5 merges all words with a prefix before it gives the first row.


def plan(reader: Reader, strings: list[str]) -> list[bytes] | None:
    """FTS5 expressions that together give the candidates, or None if all must be scanned.

    Of an event in several pieces, they give each piece where `strings[0]` may start.
    """
    if not strings:
        return None
    leading = set(fragments(strings[0][:OVERLAP]))
    others = {fragment for string in strings for fragment in fragments(string)} - leading
    tests: dict[Fragment, bytes] = {}
    widest: tuple[Fragment, list[bytes]] | None = None
    # Those that need no vocabulary first, then the longest, which are the rarest.
    ranked = sorted(leading | others, key=lambda f: (not _is_direct(f), -len(f.text), f))
    direct = [fragment for fragment in ranked if _is_direct(fragment)]
    chosen = [f for f in direct if f in leading][:_MOST_FRAGMENTS]
    for fragment in chosen + [f for f in direct if f in others][:_MOST_FRAGMENTS]:
        tests[fragment] = b'"%b"%b' % (fragment.text, b"" if fragment.ends_word else b"*")
    for fragment in ranked[len(direct) :][:_MOST_FRAGMENTS]:
        most = _MOST_BESIDE if tests else _MOST_ALONE
        words = reader.words_with(fragment, min(most, len(widest[1])) if widest else most)
        if words is None:
            continue
        if not words:
            return []
        if len(words) <= _GROUP:
            tests[fragment] = _any(words)
        else:
            widest = fragment, words
    if widest is None:
        return [_expression(tests, leading)] if tests else None
    fragment, words = widest
    groups = (words[start : start + _GROUP] for start in range(0, len(words), _GROUP))
    return [_expression(tests | {fragment: _any(group)}, leading) for group in groups]


def _is_direct(fragment: Fragment) -> bool:
    return fragment.starts_word and (fragment.ends_word or len(fragment.text) >= _SHORTEST_PREFIX)


def _any(words: list[bytes]) -> bytes:
    return b'("%b")' % b'" OR "'.join(words)


def _expression(tests: dict[Fragment, bytes], leading: set[Fragment]) -> bytes:
    """Only the leading fragments must share a piece; the others may be anywhere in the event."""
    parts = [test for fragment, test in tests.items() if fragment in leading]
    if others := [test for fragment, test in tests.items() if fragment not in leading]:
        parts.append(b'((%b) OR "%b")' % (b" AND ".join(others), ONE_OF_SEVERAL))
    return b" AND ".join(parts)
