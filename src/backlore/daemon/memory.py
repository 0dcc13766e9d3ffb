"""Give freed memory back to the system.

glibc has an arena for each thread, and each would stay as large as its largest request made it.
"""

import threading

_EVERY = 5.0  # Seconds.


def trim(stop: threading.Event) -> None:
    try:
        import ctypes

        malloc_trim = ctypes.CDLL(None).malloc_trim
    except (ImportError, OSError, AttributeError, TypeError):
        return  # Another C library.
    while not stop.wait(_EVERY):
        malloc_trim(ctypes.c_size_t(0))
