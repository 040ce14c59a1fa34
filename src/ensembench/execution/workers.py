"""Warm worker processes, one for each running job, so that a crash or a time-out costs only that job."""

import contextlib
import math
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, Self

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
SECONDS_BETWEEN_LOOKS = 0.5
MESSAGE_BYTES = 16


class WorkFailedError(Exception):
    """The work raised, or its process died."""


class WorkTimedOutError(WorkFailedError):
    pass


class WorkerKilledError(WorkFailedError):
    pass


class ForkServer:
    """A process that imports the libraries once, and forks each worker from itself.

    That of `multiprocessing` would run the user's main script again in every worker.
    """

    def __init__(self, pid: int, descriptor: int) -> None:
        self.pid, self.socket = pid, socket.socket(fileno=descriptor)
        self.is_lost = False
        self._lock = threading.RLock()  # An interrupt asks too, on a thread that may be asking.

    @classmethod
    def start(cls) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "ensembench.execution.worker", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,  # A forgotten `input()` must fail, not wait for ever.
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD | {"PYTHONHASHSEED": "0"},
                start_new_session=True,
            )
        threading.Thread(target=process.wait, daemon=True).start()
        return cls(process.pid, ours.detach())

    def fork(self, calls: Connection, lifeline: Connection) -> int:
        if (pid := self._ask("fork", calls.fileno(), lifeline.fileno())) is None:
            raise WorkerKilledError("its process could not be started")
        return pid

    def status(self, pid: int) -> int | None:
        """A worker's exit status, or None while it runs."""
        status = self._ask(str(pid))
        return -signal.SIGKILL if self.is_lost else status

    def kill(self) -> None:
        if not self.is_lost:
            self.is_lost = True
            _kill_group(self.pid)
            with contextlib.suppress(ChildProcessError):  # It is the child of whoever started it.
                os.waitpid(self.pid, 0)

    def _ask(self, request: str, *descriptors: int) -> int | None:
        with self._lock:
            try:
                socket.send_fds(self.socket, [request.encode()], descriptors)
                reply = self.socket.recv(MESSAGE_BYTES)
            except OSError:
                reply = b""
        self.is_lost |= not reply
        return int(reply) if reply not in (b"", b"None") else None


class Worker:
    def __init__(self, server: ForkServer) -> None:
        self._server = server
        self._status: int | None = None
        (self._connection, calls), (lifeline, self._lifeline) = Pipe(), Pipe(duplex=False)
        with calls, lifeline:
            self._pid = server.fork(calls, lifeline)

    @property
    def is_alive(self) -> bool:
        if self._status is None and (status := self._server.status(self._pid)) is not None:
            self._status = status
            _kill_group(self._pid)  # With any process that a model has started.
        return self._status is None

    def call(
        self,
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
        log: Path | None,
        timeout: float | None,
    ) -> Any:
        try:
            self._connection.send((function, arguments, log))
            deadline = time.monotonic() + (timeout or math.inf)
            while not self._connection.poll(min(SECONDS_BETWEEN_LOOKS, max(0, deadline - time.monotonic()))):
                if not self.is_alive:
                    raise EOFError  # A process that the model forked holds the pipe open.
                if time.monotonic() >= deadline:
                    self.kill()
                    self.wait()
                    raise WorkTimedOutError(f"it passed its timeout of {timeout:g} s")
            result, error = self._connection.recv()
        except (EOFError, OSError):
            raise _death(self.wait()) from None
        if error is not None:
            raise error if isinstance(error, UserError) else WorkFailedError(error)
        return result

    def kill(self) -> None:
        if self._status is None:
            _kill_group(self._pid)

    def wait(self) -> int:
        while self.is_alive:
            time.sleep(0.002)
        assert self._status is not None
        return self._status


def _kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def _death(status: int) -> WorkFailedError:
    if status == -signal.SIGKILL:
        return WorkerKilledError("its process was killed, most likely because memory ran out")
    if status < 0:
        return WorkFailedError(f"its process crashed ({signal.strsignal(-status)})")
    return WorkFailedError(f"its process exited with status {status}")


_AHEAD: list[ForkServer] = []


@contextlib.contextmanager
def ahead(server: ForkServer) -> Iterator[None]:
    """Keep it for the first that needs one. It loads its libraries while this process loads its own."""
    _AHEAD.append(server)
    try:
        yield
    finally:
        if _AHEAD:
            _AHEAD.pop().kill()


def take_server() -> ForkServer:
    return _AHEAD.pop() if _AHEAD else ForkServer.start()


class Workers:
    def __init__(self) -> None:
        self._server: ForkServer | None = None
        self._idle: list[Worker] = []
        self._started: list[Worker] = []
        self._lock = threading.RLock()
        self.closed = False

    def warm(self) -> ForkServer:
        with self._lock:
            if self.closed:
                raise WorkFailedError("the run was stopped")
            if self._server is None or self._server.is_lost:
                self._server = take_server()
            return self._server

    def call(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        log: Path | None = None,
        timeout: float | None = None,
    ) -> Any:
        worker = self._take()
        try:
            return worker.call(function, arguments, log, timeout)
        finally:
            self._idle.append(worker)

    def close(self) -> None:
        with self._lock:
            self.closed = True
            while self._started:
                worker = self._started.pop()
                worker.kill()
                worker.wait()
            if self._server:
                self._server.kill()

    def _take(self) -> Worker:
        with contextlib.suppress(IndexError):
            while not (worker := self._idle.pop()).is_alive:
                pass
            return worker
        # Outside the lock, since the first fork waits for the imports, and an interrupt must not.
        self._started.append(worker := Worker(self.warm()))
        return worker
