"""Times stint beside its peers on the same work, in turns, and checks that the results are equal."""
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

MOST_MIB = 64
FLOOR_MARGIN = 1.1

Command = list[str]


@dataclass
class Workload:
    ours: Command
    peers: dict[str, Command]
    goal: float = 1.0  # The fastest peer's time divided by stint's.
    reset: Callable[[], object] = lambda: None
    result: Callable[[], str] = lambda: ""
    # For a peer that does less than the whole work, and so has no result to compare.
    expected: Callable[[], str] | None = None
    floor: Command | None = None  # The server's work alone. Coming within a tenth of it also meets the goal.
    runs: int = 0
    allowances: dict[str, float] = field(default_factory=dict)  # Seconds that stand in for a peer and need no run.


@dataclass
class Measurement:
    name: str
    goal: float
    seconds: float
    mib: float
    peers: dict[str, float] = field(default_factory=dict)
    floor: float | None = None

    @property
    def peer(self) -> str:
        return min(self.peers, key=lambda name: self.peers[name])

    @property
    def ratio(self) -> float:
        return self.peers[self.peer] / self.seconds

    @property
    def met(self) -> bool:
        near_floor = self.floor is not None and self.seconds <= self.floor * FLOOR_MARGIN
        return (self.ratio >= self.goal or near_floor) and self.mib <= MOST_MIB

    def __str__(self) -> str:
        others = {**self.peers, **({"server alone": self.floor} if self.floor else {})}
        times = "; ".join(f"{name} {seconds:.3f} s" for name, seconds in others.items())
        return f"{self.ratio:.2f}x (goal {self.goal:.2f}): stint {self.seconds:.3f} s, {self.mib:.0f} MiB; {times}"


def timed(command: Command) -> float:
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status = os.waitpid(child.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            log.seek(0)
            raise RuntimeError(f"{Path(command[0]).name} failed: {log.read()[-400:].decode(errors='replace')!r}")
    return seconds


def peak_mib(work: Workload) -> float:
    """From a run of its own under GNU time, since a child of this script would count the script's memory too."""
    with tempfile.NamedTemporaryFile("r") as report:
        work.reset()
        timed(["/usr/bin/time", "-f", "%M", "-o", report.name, *work.ours])
        return int(report.read()) / 1024


def measure(name: str, work: Workload, runs: int) -> Measurement:
    """Medians. A peer that takes over twice as long as another in the first turn is not run again."""
    commands = {**work.peers, "stint": work.ours, **({"floor": work.floor} if work.floor else {})}
    times: dict[str, list[float]] = {who: [] for who in commands}
    expected = work.expected() if work.expected else None
    peak = peak_mib(work)
    for turn in range(work.runs or runs):
        for who, command in commands.items():
            if turn and who in work.peers and times[who][0] > 2 * min(times[peer][0] for peer in work.peers):
                continue
            work.reset()
            times[who].append(timed(command))
            if not turn and (who == "stint" or (who in work.peers and not work.expected)):
                result = work.result()
                expected = result if expected is None else expected
                if result != expected:
                    raise RuntimeError(f"WRONG RESULT: {who} has {result}, not {expected}")
    medians = {who: statistics.median(seconds) for who, seconds in times.items()}
    peers = {**work.allowances, **{who: medians[who] for who in work.peers}}
    return Measurement(name, work.goal, medians["stint"], peak, peers, medians.get("floor"))
