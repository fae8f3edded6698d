"""The main paths, on the jobs of jobs.yml and more-jobs.yml, and what varies them."""
import os
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

from context import Bench, Yaml, empty_table, make_table, shell, table_digest
from harness import Command, Workload
from inputs import SHAPES, duckdb
from servers import mariadb, mariadb_server, output, psql, sql

DEPARTMENT = "case employeenumber when 1001 then 'Sales' when 1002 then 'IT' else 'Staff' end"
TRANSFORMS = {
    "employees": f"*, {DEPARTMENT}",
    "orders": "* replace (upper(country) as country, lower(email) as email), "
    "round(quantity * unit_price * (1 - discount), 2)",
}
TYPES = {
    "employees": {**SHAPES["employees"].types(), "department": "text"},
    "orders": {**SHAPES["orders"].types(), "total": "decimal(12,2)"},
}


def job(bench: Bench, file: str, name: str, **params: Path) -> Command:
    return [
        bench.stint,
        "run",
        str(Path(__file__).with_name(file)),
        "--job",
        name,
        *(f"{k}={v}" for k, v in params.items()),
    ]


def transformed(bench: Bench, table: str) -> str:
    return f"select {TRANSFORMS[table]} from {bench.inputs.scan(table)}"


def ready(bench: Bench, table: str) -> Path:
    """The rows, already transformed. Also makes their table, empty."""
    make_table(table, TYPES[table])
    return bench.inputs.copied(f"{table}-ready.csv", transformed(bench, table), "header false")


def file_digest(table: str, path: Path) -> str:
    make_table("readback", TYPES[table])
    sql("alter table readback set unlogged", f"\\copy readback from '{path}' csv")
    return table_digest("readback")


def binary_streams(bench: Bench, table: str, rows: Path) -> Command:
    """Loads rows that were encoded beforehand, over one binary COPY stream for each CPU."""
    count = len(os.sched_getaffinity(0))

    def encode(index: int, path: Path) -> None:
        part = f"select * from {table} t where abs(hashtext(t::text) % {count}) = {index}"
        sql(f"truncate {table}", f"\\copy {table} from '{rows}' csv", f"\\copy ({part}) to '{path}' binary")

    parts = [bench.inputs.kept(f"{table}-{i}-of-{count}.bin", partial(encode, i)) for i in range(count)]
    streams = [shlex.join(psql(f"\\copy {table} from '{part}' binary")) + " & pids+=($!); " for part in parts]
    return ["bash", "-c", "".join(streams) + 'for pid in "${pids[@]}"; do wait "$pid" || exit; done']


def load(table: str, bench: Bench) -> Workload:
    rows = ready(bench, table)
    ours = job(bench, "jobs.yml", f"load-{table}", input=bench.inputs.file(table))
    peers = {"psql \\copy of transformed rows": psql(f"\\copy {table} from '{rows}' csv")}
    floor = binary_streams(bench, table, rows)
    return Workload(ours, peers, 2, partial(empty_table, table), partial(table_digest, table), floor=floor)


def convert(table: str, bench: Bench) -> Workload:
    ours = job(bench, "jobs.yml", f"convert-{table}", input=bench.inputs.file(table), output=bench.output)
    peers = {"DuckDB": duckdb(f"copy ({transformed(bench, table)}) to '{bench.output}' (header false)")}
    return Workload(ours, peers, 2, bench.remove_outputs, partial(file_digest, table, bench.output))


def start(bench: Bench) -> Workload:
    return Workload(job(bench, "jobs.yml", "start"), {"psql, one select": psql("select 1")}, 0.4, runs=31)


def upsert(bench: Bench) -> Workload:
    raw = bench.inputs.file("employees")
    make_table("staff", {**TYPES["employees"], "id": "bigint primary key"})
    updates = ", ".join(f"{name} = excluded.{name}" for name in list(TYPES["employees"])[1:])
    peer = psql(
        "create temp table s (id bigint, employeenumber int, salary numeric(12,2))",
        f"\\copy s from '{raw}' csv",
        f"insert into staff select *, {DEPARTMENT} from s on conflict (id) do update set {updates}",
    )
    half = int(SHAPES["employees"].rows * bench.inputs.scale / 2)
    fill = f"insert into staff select 2 * g, 0, 0, 'Old' from generate_series(1, {half}) g"
    reset = partial(sql, "truncate staff", fill, "analyze staff", "checkpoint")
    ours = job(bench, "more-jobs.yml", "upsert-employees", input=raw)
    return Workload(ours, {"staging table and ON CONFLICT": peer}, 2, reset, partial(table_digest, "staff"), runs=3)


def fill_orders(bench: Bench) -> None:
    sql(f"\\copy orders from '{ready(bench, 'orders')}' csv", "vacuum analyze orders")


def export(bench: Bench) -> Workload:
    fill_orders(bench)
    ours = job(bench, "more-jobs.yml", "export-orders", output=bench.output)
    peers = {"psql \\copy to": psql(f"\\copy orders to '{bench.output}' csv")}
    return Workload(ours, peers, 2, bench.remove_outputs, partial(file_digest, "orders", bench.output))


def table_to_table(bench: Bench) -> Workload:
    fill_orders(bench)
    make_table("copied", TYPES["orders"])
    pipe = shell(psql("\\copy orders to stdout"), psql("\\copy copied from pstdin"), joint=" | ")
    ours = bench.run(read={"table": "orders"}, write={"table": "copied"})
    return Workload(ours, {"psql | psql": pipe}, 1.5, partial(empty_table, "copied"), partial(table_digest, "copied"))


def employee_load(bench: Bench, source: Path | str | None = None) -> Yaml:
    return {
        "read": bench.reader("employees", source),
        "process": [{"set": {"department": DEPARTMENT}}],
        "write": {"table": "employees"},
    }


def beside_plain_load(bench: Bench, goal: float, step: Yaml) -> Workload:
    make_table("employees", TYPES["employees"])
    peers = {"stint's plain load": bench.run(**employee_load(bench))}
    return Workload(
        bench.run(**step), peers, goal, partial(empty_table, "employees"), partial(table_digest, "employees")
    )


def load_with_refusals(bench: Bench) -> Workload:
    rows = bench.inputs.rows("employees")
    query = f"select * from ({rows} union all select id, 0, 0 from ({rows}) where id % 10000 = 5000) order by id"
    source = bench.inputs.copied("employees-refused.csv", query, "header false")
    work = beside_plain_load(bench, 0.5, {**employee_load(bench, source), "skip": {"limit": 1_000_000}})
    sql("alter table employees add check (employeenumber > 0)")
    return work


def split(bench: Bench, shape: str, count: int) -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        output(
            [
                "split",
                "-n",
                f"l/{count}",
                "-a",
                "5",
                "--additional-suffix=.csv",
                str(bench.inputs.file(shape)),
                f"{folder}/",
            ]
        )

    return bench.inputs.kept(f"{shape}-in-{count}", make)


def load_mariadb(key: str, bench: Bench) -> Workload:
    rows = ready(bench, "employees")
    port = bench.servers.enter_context(mariadb_server())
    columns = ", ".join(f"{name} {kind}" for name, kind in TYPES["employees"].items())
    output(mariadb(port, f"create database bench character set utf8mb4; create table bench.employees ({columns}{key})"))
    peer = mariadb(port, f"load data local infile '{rows}' into table bench.employees fields terminated by ','")
    digest = f"select count(*), sum(crc32(concat_ws(',', {', '.join(TYPES['employees'])}))) from bench.employees"
    return Workload(
        bench.run(f"mysql://root@127.0.0.1:{port}/bench", **employee_load(bench)),
        {"LOAD DATA LOCAL of transformed rows": peer},
        1.5,
        partial(output, mariadb(port, "truncate bench.employees")),
        partial(output, mariadb(port, digest)),
        runs=3,
    )


WORKLOADS: dict[str, Callable[[Bench], Workload]] = {
    "load-employees": partial(load, "employees"),
    "load-orders": partial(load, "orders"),
    "convert-employees": partial(convert, "employees"),
    "convert-orders": partial(convert, "orders"),
    "start": start,
    "upsert": upsert,
    "export": export,
    "table-to-table": table_to_table,
    "load-with-refusals": load_with_refusals,
    "load-chunk-1000": lambda bench: beside_plain_load(bench, 0.5, {**employee_load(bench), "chunk": 1000}),
    "load-100-files": lambda bench: beside_plain_load(
        bench, 0.8, employee_load(bench, split(bench, "employees", 100) / "*.csv")
    ),
    "load-mariadb": partial(load_mariadb, ", primary key (id)"),
    "load-mariadb-keyless": partial(load_mariadb, ""),
}
