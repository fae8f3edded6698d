"""Launches that share a step, and a job for them whose outcome is known without running stint."""
import contextlib
import json
import random
import signal
import subprocess
import threading
from pathlib import Path

from support.api import Api, reply
from support.servers import wait_until
from support.workload import COUNTERS, TABLE

PATIENCE = 25

STEP = """\
partition: {{by: {by}, remote: true{more}}}
chunk: {chunk}
read: {read}
process:
  - filter: amount <> 0
  - check: amount > 0
write: {{table: items}}
skip: {{limit: {limit}, rejects: rejects.jsonl}}
retry: {{limit: 10, backoff: 20ms}}
"""


def is_frozen(process):
    return Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


class Gate(Api):
    """An API that answers nothing until it is opened, so that each launch holds one part."""

    def __init__(self):
        super().__init__()
        self.opened = threading.Event()
        self.answer = lambda request: self.opened.wait(60) and reply({"tier": "gold"})

    def await_launches(self, count):
        wait_until(lambda: len(self.requests) >= count, f"{count} launches at the gate", PATIENCE)

    def __exit__(self, *_):
        self.opened.set()
        super().__exit__()

    def put_before_writer(self, stint):
        call = f"          - {{http: '{self.url}/${{record.id}}', fields: {{tier: text}}}}\n          - drop: [tier]\n"
        stint.write("stint.yml", stint.read("stint.yml").replace("        write:", call + "        write:"))


class Launches:
    """Each has one thread and a log file. Those that are left are killed on exit."""

    def __init__(self, stint, lease=2000):
        self.stint, self.processes = stint, []
        stint.env.update(STINT_RUN_KEY="the-run", STINT_THREADS=1, STINT_TEST_LEASE=lease)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()

    def start(self, *arguments, **env):
        path = self.stint.folder / f"launch{len(self.processes)}.log"
        with open(path, "wb") as log:
            process = self.stint.start(*arguments, env=env, stdout=log, stderr=log)
        process.log = path.read_text
        self.processes.append(process)
        return process

    def frozen(self, *arguments, at="remote.taken:1", **env):
        """Starts a launch and waits until it has stopped itself at a fault point."""
        process = self.start(*arguments, STINT_FAULT=f"{at}:stop", **env)
        wait_until(lambda: process.poll() is not None or is_frozen(process), f"a launch at {at}")
        assert process.poll() is None, process.log()
        return process

    def finish(self, process, *codes):
        """Lets a launch go on to its end, asserts its exit code and returns its log."""
        # A needless SIGCONT can cancel the SIGSTOP with which the leak check begins, and so hang it.
        if process.poll() is None and is_frozen(process):
            process.send_signal(signal.SIGCONT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(PATIENCE)
        assert process.returncode in (codes or [0]), f"exit {process.returncode}\n{process.log()}"
        assert "Sanitizer" not in process.log(), process.log()
        return process.log()


class SharedLoad:
    """Records with distinct keys, of which some are filtered and some are bad in each phase."""

    def __init__(self, stint, database, by, records=120, parts=6, chunk=10, seed=1, limit=1000000, more=""):
        self.stint, self.database = stint, database
        rng = random.Random(seed)
        odd = ["x" if by != "id" else -1, 0, -5, 950]
        self.records = [
            (key, rng.choices([1 + key % 899, *odd], [84, 4, 4, 4, 4])[0], f"né\n{key}") for key in range(records)
        ]
        database.run(TABLE.format("items"))
        read = "{csv: in/*.csv, fields: {id: int, amount: int}}"
        if by == "id":
            read = "{table: source}"
            rows = ", ".join(f"({key}, {amount}, '{name}')" for key, amount, name in self.records)
            database.run(
                "create table source (id int primary key, amount int, name text)", f"insert into source values {rows}"
            )
        files = parts if by == "file" else 1
        for index in range(files):
            lines = (f'{key},{amount},"{name}"\n' for key, amount, name in self.records[index::files])
            stint.write(f"in/{index}.csv", "id,amount,name\n" + "".join(lines))
        more = (f", count: {parts}" if by in ("size", "id") else "") + more
        stint.step(STEP.format(by=by, more=more, chunk=chunk, read=read, limit=limit))

    def phases(self):
        def phase(amount):
            if amount == "x":
                return "read"
            return "filter" if amount == 0 else "process" if amount < 0 else "write" if amount >= 900 else "written"

        return [phase(amount) for _, amount, _ in self.records]

    def check(self, repository=None):
        repository, phases = repository or self.database, self.phases()
        kept = [record for record, phase in zip(self.records, phases) if phase == "written"]
        assert self.database.rows("select id, amount, name from items order by id") == kept
        skips = [phases.count(phase) for phase in ("read", "process", "write")]
        expected = [len(phases) - skips[0], phases.count("filter"), len(kept), *skips]
        sums = ", ".join(f"sum({counter})" for counter in COUNTERS)
        for names in ("step_name = 'step'", "step_name like 'step:%'"):
            [totals] = repository.rows(f"select {sums} from BATCH_STEP_EXECUTION where {names}")
            assert list(totals) == expected or (totals[0] is None and "like" in names), (names, totals, expected)
        rejects = [json.loads(line) for line in self.stint.read("rejects.jsonl").splitlines()]
        assert sorted(reject["phase"] for reject in rejects) == sorted(
            p for p in phases if p not in ("filter", "written")
        )
        assert len({reject["raw"] for reject in rejects}) == len(rejects)
        assert repository.value("select count(*) from BATCH_JOB_INSTANCE") == 1
        ended = "status in ('COMPLETED', 'FAILED', 'STOPPED')"
        assert repository.value(f"select count(*) from BATCH_STEP_EXECUTION where not {ended}") == 0
        assert repository.value("select count(*) from stint_claim") == 0
