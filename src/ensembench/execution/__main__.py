"""Snakemake as `launch` starts it: sooner, and bound to end when its parent does."""

import gc
import os
import signal
import sys
import threading

from ensembench.execution.workers import ForkServer, ahead


def stop_with_parent(pipe: int) -> None:
    """The parent never writes to this pipe, so the read ends only when the parent does, however it dies."""
    os.read(pipe, 1)
    os.kill(os.getpid(), signal.SIGINT)


signal.signal(signal.SIGINT, lambda *_: os._exit(130))  # Until the workflow has something to say.
server, lifeline, requests = (int(sys.argv.pop(1)) for _ in range(3))
threading.Thread(target=stop_with_parent, args=[lifeline], daemon=True).start()
with ahead(ForkServer(server, requests)):
    gc.disable()  # Imports make many lasting objects, which the collector would walk again and again.
    from ensembench.execution.engine import main

    gc.freeze()
    gc.enable()
    sys.exit(main(sys.argv[1:]))
