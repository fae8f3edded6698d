"""Eight launches share a step under seeded kills and freezes. `make soak` sets STINT_SOAK_SEEDS."""
import os
import random
import signal
import time

import pytest
from support.servers import wait_until
from support.workers import Launches, SharedLoad

SEEDS = int(os.environ.get("STINT_SOAK_SEEDS", 2))
FAULTS = 10
LEASE = 1000
# Busy and stopped: a launch that was frozen finds its lease taken.
EXITS = (0, 4, 143, -signal.SIGKILL)


def rows_in(database):
    return database.value("select count(*) from items")


class Team:
    """Keeps a leader and seven workers going, as a platform would."""

    def __init__(self, launches):
        self.launches, self.frozen = launches, {}
        self.members = [self.start(index) for index in range(8)]

    def start(self, index):
        return self.launches.start("run", JOB_COMPLETION_INDEX=index)

    def tend(self):
        """Thaws those whose time has come and replaces the dead. True once the leader has completed the job."""
        for process in [process for process, until in self.frozen.items() if until < time.monotonic()]:
            process.send_signal(signal.SIGCONT)
            del self.frozen[process]
        for index, process in enumerate(self.members):
            if process.poll():
                self.members[index] = self.start(index)
        return self.members[0].poll() == 0

    def strike(self, rng):
        index = 0 if rng.random() < 0.3 else rng.randrange(1, 8)
        victim = self.members[index]
        if rng.random() < 0.5:
            victim.kill()
            return
        victim.send_signal(signal.SIGSTOP)
        self.frozen[victim] = time.monotonic() + rng.uniform(0, 3 * LEASE / 1000)
        if index == 0 and rng.random() < 0.5:
            self.members[0] = self.start(0)


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.threads), *range(1, SEEDS)])
def test_kills_and_freezes_lose_and_double_nothing(stint, request, seed):
    rng = random.Random(seed)
    database = request.getfixturevalue(["postgres", "mysql"][(seed + seed // 4) % 2])
    by = ["chunk", "file", "size", "id"][seed % 4]
    load = SharedLoad(stint, database, by, records=2400, parts=24, chunk=rng.choice([10, 20]), seed=seed)
    written = load.phases().count("written")
    # The leak check stops the process itself, which these signals would disturb.
    stint.env["ASAN_OPTIONS"] += ":detect_leaks=0"
    with Launches(stint, LEASE) as launches:
        team = Team(launches)
        # Faults follow the rows, not the clock, so that they meet work in progress on any machine.
        for mark in sorted(rng.randrange(1, written * 3 // 4) for _ in range(FAULTS)):
            wait_until(lambda: team.tend() or rows_in(database) >= mark, f"{mark} rows")
            team.strike(rng)
        wait_until(team.tend, "the end of the job")
        for process in launches.processes:
            process.send_signal(signal.SIGCONT)
        for process in launches.processes:
            launches.finish(process, *EXITS)
    load.check()
