"""Seeded kills at random instants. `make soak` sets STINT_SOAK_KILLS."""
import os
import random
import signal
import time

import pytest
from support.workload import WRITERS, Workload

KILLS = int(os.environ.get("STINT_SOAK_KILLS", 40))
KILLS_A_CASE = 5
DATABASES = ["postgres", "sqlite", "mysql"]


def kill_at_random(stint, rng):
    """A launch that gets to the end of its step freezes there, so every kill meets an unfinished job."""
    process = stint.start(env={"STINT_THREADS": rng.randint(1, 6), "STINT_FAULT": "rejects.before:1:stop"})
    time.sleep(rng.uniform(0, rng.choice([0.05, 0.15, 0.4])))
    process.kill()
    stint.finish(process, code=-signal.SIGKILL)


@pytest.mark.parametrize("seed", range(KILLS // KILLS_A_CASE))
def test_random_kills_lose_and_double_nothing(stint, request, seed):
    rng = random.Random(seed)
    database = request.getfixturevalue(rng.choice(DATABASES))
    workload = Workload(stint, database, list(WRITERS)[seed % len(WRITERS)], 4000, rng.choice([3, 10, 50]), seed)
    for _ in range(KILLS_A_CASE):
        kill_at_random(stint, rng)
    stint.run()
    workload.check()
