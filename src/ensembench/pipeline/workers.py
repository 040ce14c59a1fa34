"""Warm worker processes, one for each running job, so that a crash or a time-out costs only that job."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

from ensembench.errors import UserError

# Sums in BLAS and OpenMP depend on the number of threads, and scores must not.
ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "LOKY_MAX_CPU_COUNT",
    ),
    "1",
)
TERMINAL_VARIABLE = "ENSEMBENCH_TERMINAL"
"""Tells a worker, whose output goes to a log, where to draw a download's progress."""
SECONDS_BETWEEN_LOOKS = 0.5


class WorkFailedError(Exception):
    """The work raised, or its process died."""


class WorkTimedOutError(WorkFailedError):
    pass


class WorkerKilledError(WorkFailedError):
    pass


class Worker:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        terminal = os.ttyname(2) if os.isatty(2) else ""
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "ensembench.pipeline.worker", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD | {"PYTHONHASHSEED": "0", TERMINAL_VARIABLE: terminal},
                start_new_session=True,
            )
        self._is_warm = False

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(
        self,
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
        log: Path | None,
        timeout: float | None,
    ) -> Any:
        if timeout and not self._is_warm:
            self.call(os.getpid, (), None, None)  # Start-up is not the model's time.
        try:
            self._connection.send((function, arguments, log))
            deadline = time.monotonic() + (timeout or math.inf)
            while not self._connection.poll(min(SECONDS_BETWEEN_LOOKS, max(0, deadline - time.monotonic()))):
                if not self.is_alive:
                    raise EOFError  # A process that the model forked holds the pipe open.
                if time.monotonic() >= deadline:
                    self.kill()
                    raise WorkTimedOutError(f"it passed its timeout of {timeout:g} s")
            result, error = self._connection.recv()
        except (EOFError, OSError):
            status = self._process.wait()
            self.kill()
            raise _death(status) from None
        self._is_warm = True
        if error is not None:
            raise error if isinstance(error, UserError) else WorkFailedError(error)
        return result

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def _death(status: int) -> WorkFailedError:
    if status == -signal.SIGKILL:
        return WorkerKilledError("its process was killed, most likely because memory ran out")
    if status < 0:
        return WorkFailedError(f"its process crashed ({signal.strsignal(-status)})")
    return WorkFailedError(f"its process exited with status {status}")


_AHEAD: list[Worker] = []


def start_ahead() -> None:
    """Let the first worker load its libraries while this process loads Snakemake."""
    _AHEAD.append(Worker())


class Workers:
    def __init__(self) -> None:
        self._idle, self._started = _AHEAD.copy(), _AHEAD.copy()
        _AHEAD.clear()
        self._lock = threading.RLock()
        self.closed = False

    def warm(self, count: int) -> None:
        """Start workers ahead of need, so that their imports overlap."""
        with self._lock:
            while len(self._started) < count:
                self._idle.insert(0, self._start())

    def call(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        log: Path | None = None,
        timeout: float | None = None,
    ) -> Any:
        with self._lock:
            self._idle = [worker for worker in self._idle if worker.is_alive]
            worker = self._idle.pop() if self._idle else self._start()
        try:
            return worker.call(function, arguments, log, timeout)
        finally:
            with self._lock:
                self._idle.append(worker)

    def close(self) -> None:
        with self._lock:
            self.closed = True
            for worker in self._started:
                worker.kill()
            self._started.clear()

    def _start(self) -> Worker:
        if self.closed:
            raise WorkFailedError("the run was stopped")
        self._started.append(Worker())
        return self._started[-1]
