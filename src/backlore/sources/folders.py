"""Walk a client's folders."""

import os
from collections.abc import Callable, Collection, Iterator


def files_under(
    root: str, on_error: Callable[[OSError], None], skip: Collection[str] = ()
) -> Iterator[str]:
    """Every file below `root`, outside folders named in `skip`. Links are followed once."""
    folders, followed = [root], set()
    while folders:
        try:
            with os.scandir(folders.pop()) as scan:
                entries = list(scan)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            on_error(error)
            continue
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                yield entry.path
            elif entry.name in skip:
                continue
            elif entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            elif os.path.isfile(entry.path):
                yield entry.path
            elif os.path.isdir(entry.path):
                target = os.path.realpath(entry.path)
                is_loop = f"{os.path.realpath(os.path.dirname(entry.path))}{os.sep}".startswith(
                    f"{target}{os.sep}"
                )
                if not is_loop and target not in followed:
                    followed.add(target)
                    folders.append(entry.path)
