"""Snakemake's own command, started sooner, and without the notices that the workflow is too late to hush."""

import contextlib
import io
import sys

from ensembench.pipeline.preload import preload
from ensembench.pipeline.workers import start_ahead

NOTICES = ("Assuming unrestricted shared filesystem", "Building DAG of jobs")

if __name__ == "__main__":
    start_ahead()
    preload("snakemake.cli", "ensembench.pipeline.bridge")
    from snakemake.cli import args_to_api, parse_args
    from snakemake.logging import logger

    with contextlib.redirect_stderr(io.StringIO()):
        parser, arguments = parse_args(sys.argv[1:])
    logger.addFilter(lambda record: not str(record.msg).startswith(NOTICES))
    sys.exit(0 if args_to_api(arguments, parser) else 1)
