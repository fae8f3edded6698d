"""The crash suite's jobs. Their input holds every kind of record, and each outcome is known without running stint."""
import json
import random
from dataclasses import dataclass

from support.databases import SqliteDatabase

TABLE = "create table {} (id int primary key, amount int check (amount < 900), name varchar(20))"

WRITERS = {
    "insert": "write: {table: items}",
    "upsert": "write: {table: items, mode: upsert, key: [id]}",
    "replace": "write: {table: items, mode: replace}",
    "atomic": "write: {table: items}\natomic: true",
    "sql": "write:\n  sql: insert into items values (:id, :amount, :name)",
    "file": "write: {csv: out.csv, header: false}",
    "table_and_file": "write: [{table: items}, {csv: out.csv, header: false}]",
    "two_databases": "write: [{table: items}, {table: items, connection: second}]",
}

STEP = """\
chunk: {chunk}
read:
  csv: in.csv
  fields: {{id: int, amount: int}}
process:
  - filter: amount <> 0
  - check: amount > 0
skip: {{limit: 1000000, rejects: rejects.jsonl}}
retry: {{limit: 10, backoff: 20ms}}
{writer}
"""

COUNTERS = "read_count filter_count write_count read_skip_count process_skip_count write_skip_count".split()


@dataclass
class Outcome:
    rows: list
    rejects: list
    counters: dict


class Workload:
    def __init__(self, stint, database, kind, records=300, chunk=20, seed=1):
        self.stint, self.database, self.kind = stint, database, kind
        self.tables = [] if kind == "file" else [database]
        if kind == "two_databases":
            self.tables.append(SqliteDatabase(stint.folder / "second.db"))
            stint.env["STINT_CONNECTION_SECOND"] = self.tables[1].url
        for holder in self.tables:
            holder.run(TABLE.format("items"))
        if kind == "replace":
            database.run("insert into items values (-1, 1, 'old')")
        self.records = self.make_records(random.Random(seed), records)
        stint.write("in.csv", "id,amount,name\n" + "".join(f"{a},{b},{c}\n" for a, b, c in self.records))
        stint.step(STEP.format(chunk=chunk, writer=WRITERS[kind]))
        stint.env["STINT_RUN_KEY"] = "the-run"

    @staticmethod
    def make_records(rng, count):
        def amount():
            return rng.choices([rng.randrange(1, 900), "x", 0, -5, 950], [88, 3, 3, 3, 3])[0]

        def key(index):
            return rng.randrange(index + 1) if rng.random() < 0.02 else index

        return [(key(index), amount(), f"né {index}") for index in range(count)]

    def expected(self):
        """What writing the records one by one gives."""
        kept, written, rejects, filtered = {}, [], [], 0
        for line, record in enumerate(self.records, 2):
            key, amount, _ = record
            raw = ",".join(map(str, record))
            if amount == "x":
                rejects.append((line, "read", raw))
            elif amount == 0:
                filtered += 1
            elif amount < 0:
                rejects.append((line, "process", raw))
            elif self.tables and (amount >= 900 or (key in kept and self.kind != "upsert")):
                rejects.append((line, "write", raw))
            else:
                kept[key] = record
                written.append(record)
        skips = [sum(phase == wanted for _, phase, _ in rejects) for wanted in ("read", "process", "write")]
        rows = [sorted(kept.values())] * len(self.tables) + ([written] if "file" in self.kind else [])
        return Outcome(
            rows, rejects, dict(zip(COUNTERS, [len(self.records) - skips[0], filtered, len(written), *skips]))
        )

    def outcome(self, repository=None):
        rows = [holder.rows("select id, amount, name from items order by id") for holder in self.tables]
        if "file" in self.kind:
            lines = (line.split(",") for line in self.stint.read("out.csv").splitlines())
            rows.append([(int(key), int(amount), name) for key, amount, name in lines])
        listed = map(json.loads, self.stint.read("rejects.jsonl").splitlines())
        rejects = [(reject["line"], reject["phase"], reject["raw"]) for reject in listed]
        assert rejects == self.database.rows("select line_number, phase, raw_text from stint_reject order by ordinal")
        sums = ", ".join(f"sum({counter})" for counter in COUNTERS)
        [totals] = (repository or self.database).rows(f"select {sums} from BATCH_STEP_EXECUTION")
        return Outcome(rows, rejects, dict(zip(COUNTERS, map(int, totals))))

    def check(self):
        assert self.outcome() == self.expected()
        open_rows = "select count(*) from BATCH_JOB_EXECUTION where status not in ('COMPLETED', 'FAILED', 'STOPPED')"
        assert self.database.value(open_rows) == 0
        assert self.database.value("select count(*) from BATCH_JOB_INSTANCE") == 1
        assert not [path.name for path in self.stint.folder.iterdir() if "out.csv" in path.name != "out.csv"]

    def loaded(self):
        return self.database.value("select count(*) from items")
