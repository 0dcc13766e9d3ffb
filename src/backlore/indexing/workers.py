"""Parse on all cores. Run as a program, this module is one worker.

Workers are plain subprocesses: `multiprocessing` would fork a threaded server, or import the
caller's script again. A worker ends when its pipes close, so none outlives a killed build.
"""

import gc
import os
import queue
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import IO, Any, NamedTuple

import msgspec

from backlore.archive.writer import Parcel
from backlore.config import Config
from backlore.indexing.parcels import empty_parcel, parcels_of
from backlore.indexing.plan import Job

_MOST_WORKERS = 4  # The one writer keeps no more than these busy.
_SHARE = 4 << 20  # Bytes of input that a worker is given at a time.
_BACKLOG = 40 << 20  # Bytes of parcels that may wait for the writer.
# The writer is the slowest stage and should have a core to itself, so one worker gives way.
_NICENESS = 15


class _Packed(NamedTuple):
    """The writer decodes a parcel itself: another thread would keep taking the GIL from it."""

    is_last: bool
    parcel: bytes


def worker_count() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    return min(_MOST_WORKERS, len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1)


def in_parallel(jobs: list[Job], config: Config) -> Generator[Parcel]:
    """Parcels as they are ready; those of one input come in order."""
    pool = _Pool(jobs, config)
    threads = [
        threading.Thread(target=pool.feed, args=[number == 1], daemon=True)
        for number in range(worker_count())
    ]
    for thread in threads:
        thread.start()
    try:
        yield from pool.drain(len(threads))
    finally:
        pool.stop()
        for thread in threads:
            thread.join()


class _Pool:
    def __init__(self, jobs: list[Job], config: Config) -> None:
        self.jobs, self.config = deque(jobs), config
        self.ready: queue.SimpleQueue[bytes | Exception | None] = queue.SimpleQueue()
        self.changed = threading.Condition()
        self.waiting, self.stopped = 0, False
        self.processes: list[subprocess.Popen[bytes]] = []

    def drain(self, feeders: int) -> Iterator[Parcel]:
        while feeders:
            item = self.ready.get()
            if item is None:
                feeders -= 1
            elif isinstance(item, Exception):
                raise item
            else:
                with self.changed:
                    self.waiting -= len(item)
                    self.changed.notify_all()
                yield msgspec.msgpack.decode(item, type=Parcel)

    def stop(self) -> None:
        with self.changed:
            self.stopped = True
            self.changed.notify_all()
            for process in self.processes:
                process.kill()

    def feed(self, gives_way: bool) -> None:
        try:
            while self.jobs and not self.stopped:
                self._run_worker(gives_way)
        except Exception as error:
            self.ready.put(error)
        finally:
            self.ready.put(None)

    def _run_worker(self, gives_way: bool) -> None:
        with self.changed:
            if self.stopped:
                return
            process = _start_worker(gives_way)
            self.processes.append(process)
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError), process:
            while share := self._next_share():
                with suppress(OSError):  # A dead worker shows when its answer is read.
                    _send(process.stdin, (share, self.config))
                if not self._collect(process.stdout, deque(share)):
                    return

    def _next_share(self) -> list[Job]:
        share: list[Job] = []
        size = 0
        with self.changed:
            while self.jobs and size < _SHARE and not self.stopped:
                share.append(self.jobs.popleft())
                size += share[-1].remaining + 10_000
        return share

    def _collect(self, pipe: IO[bytes], share: deque[Job]) -> bool:
        """Pass on a share's parcels. If the worker dies, that costs the input it was reading."""
        revision = share[0].revision
        while share:
            packed = _receive(pipe, _Packed)
            if packed is None:
                if not self.stopped:
                    parcel = empty_parcel(share.popleft(), revision)
                    parcel.progress.finished = True
                    parcel.progress.failure = "the process that read it died, perhaps out of memory"
                    self.jobs.extendleft(reversed(share))
                    self._hand_over(msgspec.msgpack.encode(parcel))
                return False
            revision += 1
            if packed.is_last:
                share.popleft()
                revision = share[0].revision if share else 0
            self._hand_over(packed.parcel)
        return True

    def _hand_over(self, parcel: bytes) -> None:
        with self.changed:
            self.waiting += len(parcel)
            self.ready.put(parcel)
            self.changed.wait_for(lambda: self.waiting < _BACKLOG or self.stopped)


def _start_worker(gives_way: bool) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(_NICENESS * gives_way)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        process_group=0,  # Ctrl-C is for the parent, which then ends its workers.
    )


def _send(pipe: IO[bytes], value: object) -> None:
    data = msgspec.msgpack.encode(value)
    pipe.write(len(data).to_bytes(8))
    pipe.write(data)
    pipe.flush()


def _receive(pipe: IO[bytes], shape: Any) -> Any:
    size = int.from_bytes(pipe.read(8))
    data = pipe.read(size)
    return msgspec.msgpack.decode(data, type=shape) if size and len(data) == size else None


def _work() -> None:
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # A wide pipe lets us go on while the parent is busy.
            fcntl.fcntl(sys.stdout, fcntl.F_SETPIPE_SZ, 1 << 20)
    if hasattr(os, "nice"):
        os.nice(int(sys.argv[1]))
    gc.set_threshold(100_000)  # Records hold no cycles.
    while task := _receive(sys.stdin.buffer, tuple[list[Job], Config]):
        for job in task[0]:
            for parcel in parcels_of(job, task[1]):
                packed = _Packed(parcel.progress.finished, msgspec.msgpack.encode(parcel))
                _send(sys.stdout.buffer, packed)


if __name__ == "__main__":
    _work()
