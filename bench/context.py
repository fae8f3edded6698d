"""What a workload is built from."""
import contextlib
import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Command
from inputs import SHAPES, Inputs, duckdb
from servers import output, sql

Yaml = dict[str, Any]


def shell(*commands: Command, joint: str = " && ", into: Path | None = None) -> Command:
    script = joint.join(map(shlex.join, commands))
    return ["bash", "-o", "pipefail", "-c", f"{script} > {into}" if into else script]


def table_digest(table: str) -> str:
    """The row count and a hash of all rows, whatever their order."""
    return sql(f"select count(*), sum(hashtextextended(t::text, 0)) from {table} t")


def make_table(table: str, types: dict[str, str], more: str = "") -> None:
    columns = ", ".join(f"{name} {'float8' if kind == 'double' else kind}" for name, kind in types.items())
    sql(f"drop table if exists {table}", f"create table {table} ({columns}) {more}")


def empty_table(table: str) -> None:
    sql(f"truncate {table}", "checkpoint")


def scan_digest(scan: str) -> str:
    return output(duckdb(f"select count(*), sum(hash(t)) from {scan} t"))


@dataclass
class Bench:
    stint: str
    inputs: Inputs
    scratch: Path  # In memory, so that the disk's speed does not hide the programs'.
    servers: contextlib.ExitStack
    jobs: int = 0

    @property
    def output(self) -> Path:
        return self.scratch / "out.csv"

    def remove_outputs(self) -> None:
        for path in self.scratch.glob("out*"):
            path.unlink()

    def reader(self, shape: str, path: Path | str | None = None, kind: str = "csv") -> Yaml:
        read: Yaml = {kind: str(path or self.inputs.file(shape)), "fields": SHAPES[shape].types()}
        if kind == "csv" and "header false" in SHAPES[shape].options:
            read["header"] = False
        return read if SHAPES[shape].encoding == "utf-8" else {**read, "encoding": "iso-8859-1"}

    def job_file(self, **step: object) -> Path:
        self.jobs += 1
        path = self.scratch / f"job-{self.jobs}.yml"
        path.write_text(json.dumps({"jobs": {f"job{self.jobs}": {"steps": [{"name": "step", **step}]}}}))
        return path

    def run(self, url: str = "", **step: object) -> Command:
        """Runs a job of one step, with its repository and tables in the benchmarks' PostgreSQL or at `url`."""
        launch = [self.stint, "run", str(self.job_file(**step))]
        return ["env", f"STINT_DATABASE_URL={url}", *launch] if url else launch
