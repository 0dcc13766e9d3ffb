"""Errors that name their cause and their remedy."""

from collections.abc import Iterable


class Error(Exception):
    """A failure. Every surface shows `code`, `message` and `remedy`."""

    def __init__(self, code: str, message: str, remedy: str) -> None:
        super().__init__(code, message, remedy)
        self.code, self.message, self.remedy = code, message, remedy

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}"


class Refusal(Error):
    """A bad or refused request: nothing is broken, and the caller can put it right."""


def bad_request(message: str, remedy: str) -> Refusal:
    return Refusal("bad_request", message, remedy)


def choose_from(wrong: str, choices: Iterable[str]) -> str:
    """The remedy for a name that is not one of `choices`."""
    from difflib import get_close_matches

    names = list(choices)
    guess = "".join(f"Did you mean {name}? " for name in get_close_matches(wrong, names, 1))
    return f"{guess}Choose from: {', '.join(names)}."
