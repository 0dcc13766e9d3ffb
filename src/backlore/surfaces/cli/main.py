"""The `backlore` command."""

import gc
import io
import os
import sys

from backlore import __version__
from backlore.errors import Error, Refusal, bad_request, choose_from


def main() -> None:
    gc.disable()  # While importing, it would only walk objects that all stay.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Programs get UTF-8 whatever the locale. A terminal gets what it can show.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 0
    except KeyboardInterrupt:
        print("Interrupted. Nothing is lost; the next run goes on from here.", file=sys.stderr)
        code = 130
    gc.freeze()  # Spares a last collection on the way out.
    sys.exit(code)


def run(words: list[str]) -> int:
    as_json = "--json" in words[: words.index("--") if "--" in words else len(words)]
    try:
        print(_answer(words, as_json))
    except BrokenPipeError:
        raise
    except Error as error:
        return _report(error, as_json)
    except Exception as error:
        if os.environ.get("BACKLORE_DEBUG"):
            raise
        remedy = "This is a bug. Run it again with BACKLORE_DEBUG=1, and report what that prints."
        return _report(Error("internal", f"{type(error).__name__}: {error}", remedy), as_json)
    return 0


def _answer(words: list[str], as_json: bool) -> str:
    if words[:1] == ["--version"]:
        return f"backlore {__version__}"

    import msgspec

    from backlore.operations import registry
    from backlore.operations.context import Context
    from backlore.surfaces.cli import arguments

    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    if words[:1] in ([], ["-h"], ["--help"]):
        commands = "\n".join(f"  {n:<10}{registry.get(n).summary}" for n in registry.MODULES)
        return (
            "Search everything that your coding agents said and did.\n\n"
            f"usage: backlore COMMAND [options]\n\n{commands}\n\n"
            "`backlore COMMAND --help` gives its options; `backlore --version`, the version."
        )
    if words[0] not in registry.MODULES:
        remedy = choose_from(words[0], registry.MODULES)
        raise bad_request(f"There is no command {words[0]!r}; the command comes first.", remedy)
    operation = registry.get(words[0])
    values = arguments.parse(operation, words[1:])
    watcher = None
    if sys.stderr.isatty():
        from backlore.surfaces.cli.progress import Progress

        watcher = Progress(answers_on_interrupt=not operation.writes)
    gc.freeze()
    gc.enable()
    gc.set_threshold(50_000)  # A build makes millions of objects, and no cycles.
    reply = operation.call(Context("person", os.environ, watcher=watcher), values)
    if as_json:
        return msgspec.json.encode(reply).decode()

    from backlore.surfaces.cli.render import render

    return render(operation.name, values, reply)


def _report(error: Error, as_json: bool) -> int:
    if as_json:
        import json

        fields = {"code": error.code, "message": error.message, "remedy": error.remedy}
        print(json.dumps({"error": fields}))
    else:
        from backlore.surfaces.cli.style import as_flags, harmless

        print(harmless(f"backlore: {error.message}\n{as_flags(error.remedy)}"), file=sys.stderr)
    return 2 if isinstance(error, Refusal) else 1
