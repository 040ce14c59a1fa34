"""The process that computes tasks. It imports the numerical libraries once, and then serves many jobs."""

import os
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name

from ensembench.errors import UserError
from ensembench.pipeline.preload import preload


def serve(connection: Connection) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    while True:
        function, arguments, log = connection.recv()
        _write_to(log)
        reply: tuple[object, UserError | str | None]
        try:
            reply = resolve_name(function)(*arguments), None
        except UserError as error:
            reply = None, error
        except BaseException as error:
            traceback.print_exc()
            # The error itself might not survive pickling, or might drag its library into the parent.
            reply = None, describe(error)
        sys.stdout.flush()
        sys.stderr.flush()
        connection.send(reply)


def describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "it ran out of memory"
    cause = str(error).partition("Stack trace:")[0]  # XGBoost adds its own, which stays in the log.
    return f"{type(error).__name__}: {' '.join(cause.split())[:400]}"


def _exit_with_parent() -> None:
    """The parent never writes to this pipe, so the read ends only when the parent does, however it dies."""
    os.read(0, 1)
    os._exit(1)


def _write_to(log: Path | None) -> None:
    if log:
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)


if __name__ == "__main__":
    preload(*sys.argv[2:])
    serve(Connection(int(sys.argv[1])))
