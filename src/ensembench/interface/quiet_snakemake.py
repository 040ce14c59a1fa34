"""Snakemake's own command, without the three notices that it prints before the workflow can hush it."""

import contextlib
import io
import sys

from snakemake.cli import args_to_api, parse_args
from snakemake.logging import logger

NOTICES = ("Assuming unrestricted shared filesystem", "Building DAG of jobs")

if __name__ == "__main__":
    with contextlib.redirect_stderr(io.StringIO()):
        parser, arguments = parse_args(sys.argv[1:])
    logger.addFilter(lambda record: not str(record.msg).startswith(NOTICES))
    sys.exit(0 if args_to_api(arguments, parser) else 1)
