"""Let arbitrary bytes steer changes to valid JSON records, as most random bytes are no JSON."""

import ast
from pathlib import Path

import backlore

ODD = [
    None, True, 0, -1, 1.5, 2**31, 2**63, -(2**63) - 1, 10**30, 1e308, float("nan"), "", " ", "\0",
    "\ud800", "\x1b[", "../..", "a:b/c", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59",
    "9" * 5000, "²", "{", "[" * 2000, '{"a": "\\ud800"}', [], {}, [None], [[]], [{}], {"": {}},
]  # fmt: skip


class Dice:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, count):
        self.at += count
        return self.data[self.at - count : self.at]

    def below(self, bound):
        return int.from_bytes(self.take(1 + (bound > 256))) % bound

    def pick(self, choices):
        return choices[self.below(len(choices))]


def words_of(*modules):
    """The short strings and field names in a parser's code. They lead where no sample does."""
    found = set()
    for module in modules:
        path = Path(backlore.__file__).parent / module
        for file in path.glob("*.py") if path.is_dir() else [path.with_suffix(".py")]:
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    found.add(node.value)
                elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                    first, *rest = node.target.id.split("_")
                    found |= {node.target.id, first + "".join(map(str.title, rest))}
    return sorted(word for word in found if len(word) < 40)


class Sample:
    def __init__(self, records, words):
        self.records, self.words, self._paths = records, words, list(_paths(records))

    def changed(self, dice):
        records = self.records
        for _ in range(1 + dice.below(6)):
            try:
                records = self._changed_at(records, dice.pick(self._paths), dice)
            except (LookupError, TypeError):
                continue  # An earlier change took that place away.
        return records

    def _changed_at(self, holder, path, dice):
        """Copies only what lies on the path."""
        holder, key = holder.copy() if isinstance(holder, dict) else list(holder), path[0]
        old = holder[key]
        if path[1:]:
            holder[key] = self._changed_at(old, path[1:], dice)
        elif (how := dice.below(8)) == 0:
            del holder[key]
        elif how == 1 and isinstance(holder, dict):
            holder[dice.pick(self.words)] = self._value(dice)
        elif how == 1:
            holder.insert(dice.below(len(holder) + 1), old)
        elif how in (2, 3) and isinstance(old, str | bytes):
            new = dice.take(dice.below(24)) if how == 2 else dice.pick(self.words).encode()
            new = new if isinstance(old, bytes) else new.decode(errors="surrogateescape")
            at = dice.below(len(old) + 1)
            holder[key] = old[:at] + new + old[at + dice.below(8) :]
        else:
            holder[key] = self._value(dice)
        return holder

    def _value(self, dice):
        how = dice.below(8)
        if how < 3:
            return dice.pick(ODD)
        if how < 5:
            return dice.pick(self.words)
        if how == 5:
            return {dice.pick(self.words): self._value(dice)}
        value = self.records
        for key in dice.pick(self._paths):
            value = value[key]
        return value


def _paths(value, above=()):
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*above, key)
        if isinstance(each, dict | list):
            yield from _paths(each, (*above, key))
