"""How much memory local jobs may use."""

from pathlib import Path

import psutil

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
SHARE = 0.85


def usable_megabytes() -> int:
    total = psutil.virtual_memory().total
    if CONTAINER_LIMIT.exists() and (limit := CONTAINER_LIMIT.read_text().strip()).isdigit():
        total = min(total, int(limit))
    return int(SHARE * total / 1e6)
