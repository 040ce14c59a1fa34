"""Whatever becomes of one call, the next one gets a worker."""

import os
import signal
import time
from contextlib import closing

import pytest

from ensembench.execution.workers import Workers, WorkFailedError


def test_a_crash_a_timeout_or_the_loss_of_the_fork_server_costs_one_call():
    with closing(Workers()) as workers:
        seen = [workers.call(os.getpid)]
        assert workers.call(os.getpid) == seen[0]
        for call, cause in (
            ([os._exit, 3], "status 3"),
            ([os.abort], "crashed"),
            ([time.sleep, 60], "timeout"),
        ):
            with pytest.raises(WorkFailedError, match=cause):
                workers.call(*call, timeout=2)
            seen.append(workers.call(os.getpid))
        os.kill(workers.call(os.getppid), signal.SIGKILL)
        seen.append(workers.call(os.getpid))
        assert workers.call(os.getenv, "OMP_NUM_THREADS") == "1"
    assert len(set(seen[:4])) == 4
    with pytest.raises(WorkFailedError, match="stopped"):
        workers.call(os.getpid)
