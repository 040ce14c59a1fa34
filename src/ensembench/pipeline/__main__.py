"""Snakemake as `launch` starts it: sooner, and bound to end when its parent does."""

import gc
import os
import signal
import sys
import threading

from ensembench.pipeline.workers import start_ahead


def stop_with_parent(pipe: int) -> None:
    """The parent never writes to this pipe, so the read ends only when the parent does, however it dies."""
    os.read(pipe, 1)
    os.kill(os.getpid(), signal.SIGINT)


signal.signal(signal.SIGINT, lambda *_: os._exit(130))  # Until the workflow has something to say.
threading.Thread(target=stop_with_parent, args=[int(sys.argv.pop(1))], daemon=True).start()
start_ahead()
gc.disable()  # Imports make many lasting objects, which the collector would walk again and again.
from ensembench.pipeline.engine import main  # noqa: E402

gc.freeze()
gc.enable()
sys.exit(main(sys.argv[1:]))
