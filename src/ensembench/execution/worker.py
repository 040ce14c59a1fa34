"""The processes that run steps. One imports the numerical libraries, and each worker is a fork of it."""

import contextlib
import gc
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from multiprocessing.connection import Connection
from pathlib import Path
from types import CodeType
from typing import Any

from ensembench.errors import NotApplicableError, UserError
from ensembench.execution.workers import MESSAGE_BYTES
from ensembench.pipeline.jobs import Job
from ensembench.pipeline.steps import TERMINAL_VARIABLE
from ensembench.store import archive, retry, user_code
from ensembench.store.files import digest
from ensembench.store.fingerprints import require_unchanged
from ensembench.store.layout import Layout
from ensembench.store.outline import source_digest


class UserImports:
    """Imports the user's code afresh for each model, and notes every file of it that is really run."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self._project, self._names, self._model = Path.cwd(), set[str](), ""
        self._path: list[str] = []

    def install(self) -> None:
        # Last, so that a `secrets.py` in the project hides no library.
        sys.path.append(str(self._project))
        self._path = sys.path.copy()
        sys.meta_path.insert(0, self)
        get_code = SourceFileLoader.get_code

        def get_current_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if not user_code.is_users(loader.path):
                return get_code(loader, name)
            # Bytecode is trusted by its source's size and time to the second, which a quick edit can keep.
            source = Path(loader.path).read_bytes()
            self.files[os.path.relpath(loader.path, self._project)] = source_digest(source)
            return loader.source_to_code(source, loader.path)

        SourceFileLoader.get_code = get_current_code  # type: ignore[method-assign, assignment]

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(self._project)]) if name in self._names else None

    def begin(self, model: str, import_paths: Sequence[str]) -> None:
        if model == self._model or not (import_paths or self.files):
            return
        names = {path.partition(".")[0] for path in import_paths if user_code.lies_in_project(path)}
        run = {os.path.normpath(self._project / file) for file in self.files}
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if name.partition(".")[0] in names | self._names or (file and os.path.abspath(file) in run):  # noqa: PTH100
                del sys.modules[name]
        sys.path[:] = self._path
        self.files, self._names, self._model = {}, names, model

    def has_moved(self) -> bool:
        """Whether the working directory was changed. It is changed back."""
        is_elsewhere = not os.path.samefile(".", self._project)  # noqa: PTH121
        os.chdir(self._project)
        return is_elsewhere


IMPORTS = UserImports()


def compute(job: Job, threads: int) -> Any:
    """Run a job that has one result."""
    IMPORTS.begin(job.key, job.code.import_paths)
    try:
        result = job.step(next(iter(job.arguments.values())), threads)
    except NotApplicableError as error:
        if job.failure is None:
            raise
        result = (job.failure("not_applicable", str(error)),)
    finally:
        has_moved = IMPORTS.has_moved()
    if has_moved and job.failure:
        raise RuntimeError(
            "it changed the working directory, which other models share. Take out its os.chdir"
        )
    return result


def perform(job: Job, threads: int, layout: Layout, is_provisional: bool = False) -> None:
    print(f"{job.rule} {job.label}: {job.path}")
    result = compute(job, threads)
    require_unchanged(job.code.watch)
    foreseen = {os.path.relpath(file) for file in job.code.user_files}
    others = {file: content for file, content in IMPORTS.files.items() if file not in foreseen}
    if others and job.code.import_paths:
        store(layout.traces(job.key) / f"{digest(others)}.npz", others)
    store(Path(job.path), result, is_provisional)


def store(path: Path, result: Any, is_provisional: bool = False) -> None:
    try:
        if is_provisional:
            retry.mark(path)
        archive.save(path, result)
    except OSError as error:
        raise UserError(f"{path} could not be written: {error.strerror}. Finished work is kept.") from None


def serve_forks(requests: socket.socket) -> None:
    """The other end of a `ForkServer`."""
    os.environ[TERMINAL_VARIABLE] = os.ttyname(2) if os.isatty(2) else ""
    _import_libraries()
    statuses: dict[int, int | None] = {}
    with contextlib.suppress(ConnectionError):
        while (request := socket.recv_fds(requests, MESSAGE_BYTES, 2))[0]:
            reply: int | None
            if descriptors := request[1]:
                statuses[reply := _fork(requests, *descriptors)] = None
            elif (reply := statuses[pid := int(request[0])]) is None:
                ended, status = os.waitpid(pid, os.WNOHANG)
                reply = statuses[pid] = os.waitstatus_to_exitcode(status) if ended else None
            requests.send(str(reply).encode())
    _exit()


def _fork(requests: socket.socket, calls: int, lifeline: int) -> int:
    if not (pid := os.fork()):
        os.setpgid(0, 0)
        requests.close()
        threading.Thread(target=_exit_with_parent, args=[lifeline], daemon=True).start()
        _serve(Connection(calls))
    os.setpgid(pid, pid)  # Here too, so that the group can be killed as soon as its number is known.
    os.close(calls)
    os.close(lifeline)
    return pid


def _serve(connection: Connection) -> None:
    IMPORTS.install()
    while True:
        try:
            function, arguments, log = connection.recv()
        except (EOFError, OSError):
            _exit()
        _write_to(log)
        reply: tuple[object, UserError | str | None]
        try:
            reply = function(*arguments), None
        except UserError as error:
            reply = None, error
        except BaseException as error:
            traceback.print_exc()
            # The error itself might not survive pickling, or might drag its library into the parent.
            reply = None, describe(error)
        sys.stdout.flush()
        sys.stderr.flush()
        try:
            connection.send(reply)
        except OSError:
            _exit()


def describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "it ran out of memory"
    cause = str(error).partition("Stack trace:")[0]  # XGBoost adds its own, which stays in the log.
    return f"{type(error).__name__}: {' '.join(cause.split())[:400]}"


def _import_libraries() -> None:
    # Imports make a million lasting objects, which the collector would otherwise walk again and again.
    gc.disable()
    import sklearn.ensemble  # noqa: F401

    import ensembench.models.fit_split  # noqa: F401

    gc.freeze()
    gc.enable()


def _exit_with_parent(pipe: int) -> None:
    """The parent never writes to this pipe, so the read ends only when the parent does, however it dies."""
    os.read(pipe, 1)
    _exit()


def _exit() -> None:
    """With any process that a model has started."""
    os.killpg(0, signal.SIGKILL)


def _write_to(log: Path | None) -> None:
    if log:
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)


if __name__ == "__main__":
    # Calls arrive by reference to this module under its own name, and must find the same `IMPORTS`.
    from ensembench.execution import worker

    worker.serve_forks(socket.socket(fileno=int(sys.argv[1])))
