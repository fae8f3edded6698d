"""Loads of other shapes, into other targets, in other modes."""
import os
from collections.abc import Callable
from functools import partial

from context import Bench, Yaml, empty_table, make_table, shell, table_digest
from harness import Command, Workload
from inputs import SHAPES
from main_paths import split
from servers import distant_postgres, output, postgres_url, psql, sql


def copy_from(bench: Bench, shape: str) -> str:
    # PostgreSQL takes a quote inside a field for an opening one, so it has to be told that there are none.
    quote = ", quote e'\\x01'" if shape == "stray-quotes" else ""
    return f"\\copy target from '{bench.inputs.file(shape)}' (format csv, header, encoding '{SHAPES[shape].encoding}'{quote})"


def into_target(ours: Command, peers: dict[str, Command]) -> Workload:
    return Workload(ours, peers, 1, partial(empty_table, "target"), partial(table_digest, "target"))


def load(shape: str, bench: Bench, table: str = "", after: str = "select", **step: object) -> Workload:
    make_table("target", SHAPES[shape].types(), table)
    sql(after)
    keys: Yaml = {"read": bench.reader(shape), "write": {"table": "target"}, **step}
    return into_target(bench.run(**keys), {"psql \\copy": psql(copy_from(bench, shape))})


def load_beside_pgloader(bench: Bench) -> Workload:
    work = load("mixed", bench)
    options = [word for option in ("skip header = 1", "fields terminated by ','") for word in ("--with", option)]
    target = f"postgres://postgres@127.0.0.1:{os.environ['PGPORT']}/postgres?tablename=target"
    fields = ["--field", ",".join(SHAPES["mixed"].columns), "--encoding", "utf-8"]
    work.peers["pgloader"] = [
        "pgloader",
        "-D",
        f"{bench.scratch}/",
        "--type",
        "csv",
        *fields,
        *options,
        str(bench.inputs.file("mixed")),
        target,
    ]
    return work


def load_partitioned(bench: Bench) -> Workload:
    parts = [f"create table target{n} partition of target for values with (modulus 8, remainder {n})" for n in range(8)]
    return load("mixed", bench, "partition by hash (id)", ";".join(parts))


def replace(bench: Bench) -> Workload:
    work = load("mixed", bench, write={"table": "target", "mode": "replace"})
    work.peers = {"psql, DELETE and \\copy": psql("begin", "delete from target", copy_from(bench, "mixed"), "commit")}
    work.reset = partial(sql, "truncate target", copy_from(bench, "mixed"), "vacuum target", "checkpoint")
    return work


def script_of(bench: Bench, name: str, rows: int, statement: str, batch: int) -> Command:
    """psql, sending the first rows of the mixed file in transactions of `batch`, each in one message."""
    values = "format('({}, ''{}'', ''{}'', {}, ''{}'', {})', id, name, born, amount, city, visits)"
    joint = "'\\;insert into target values '" if statement == "each" else "', '"
    query = (
        f"select 'insert into target values ' || string_agg({values}, {joint} order by id) || ';' "
        f"from ({bench.inputs.rows('mixed')} limit {rows}) group by (id - 1) // {batch} order by min(id)"
    )
    return [*psql(), "-f", str(bench.inputs.copied(name, query, "format csv, header false, quote '', delimiter '|'"))]


def first_rows(bench: Bench) -> tuple[int, Yaml]:
    rows = max(int(300_000 * bench.inputs.scale), 1)
    return rows, bench.reader(
        "mixed", bench.inputs.copied("mixed-first.csv", f"{bench.inputs.rows('mixed')} limit {rows}")
    )


def small_chunks(bench: Bench) -> Workload:
    rows, read = first_rows(bench)
    work = load("mixed", bench, read=read, chunk=100)
    work.peers = {"psql, INSERTs of 100 rows": script_of(bench, "chunks.sql", rows, "many", 100)}
    return work


def sql_writer(bench: Bench) -> Workload:
    rows, read = first_rows(bench)
    names = ", ".join(f":{name}" for name in SHAPES["mixed"].columns)
    work = load("mixed", bench, read=read, write={"sql": f"insert into target values ({names})"})
    work.peers = {"psql, an INSERT a row": script_of(bench, "statements.sql", rows, "each", 1000)}
    return work


def tiny_files(bench: Bench, **step: object) -> Workload:
    folder = split(bench, "employees", max(int(5000 * bench.inputs.scale), 2))
    script = bench.scratch / "files.sql"
    script.write_text("".join(f"\\copy target from '{path}' csv\n" for path in sorted(folder.iterdir())))
    work = load("employees", bench, "", "select", read=bench.reader("employees", folder / "*.csv"), **step)
    work.peers = {"psql, a \\copy a file": [*psql(), "-f", str(script)]}
    return work


def load_small(bench: Bench) -> Workload:
    """Most of the time goes to recording the run, so the goal is that of `start`."""
    source = bench.inputs.copied("mixed-small.csv", f"{bench.inputs.rows('mixed')} limit 5000")
    work = load("mixed", bench, read=bench.reader("mixed", source))
    work.peers = {"psql \\copy": psql(f"\\copy target from '{source}' (format csv, header)")}
    work.goal, work.runs = 0.4, 31
    return work


def load_gzip(bench: Bench) -> Workload:
    source = bench.inputs.copied("mixed.csv.gz", bench.inputs.rows("mixed"), "compression gzip")
    work = load("mixed", bench, read=bench.reader("mixed", source))
    work.peers = {"gzip | psql": psql(f"\\copy target from program 'gzip -dc {source}' (format csv, header)")}
    return work


def distant(bench: Bench) -> Workload:
    port = bench.servers.enter_context(distant_postgres(2))
    work = load("mixed", bench, url=postgres_url(port))
    work.peers = {"psql \\copy": psql(copy_from(bench, "mixed"), port=port)}
    return work


def sqlite_table(bench: Bench) -> tuple[Command, str, Callable[[], object]]:
    file = bench.scratch / "out.db"
    columns = ", ".join(f"{name} {kind}" for name, kind in SHAPES["mixed"].types().items())

    def reset() -> None:
        bench.remove_outputs()
        output(["sqlite3", str(file), f"create table target ({columns})"])

    return ["sqlite3", str(file)], f".import --csv --skip 1 {bench.inputs.file('mixed')} target", reset


def load_sqlite(bench: Bench) -> Workload:
    client, load_rows, reset = sqlite_table(bench)
    ours = bench.run(f"sqlite:{client[1]}", read=bench.reader("mixed"), write={"table": "target"})
    digest = (
        "select count(*), sum(id * visits), sum(round(amount * 100)), sum(length(name || born || city)) from target"
    )
    return Workload(ours, {"sqlite3 .import": [*client, load_rows]}, 1, reset, partial(output, [*client, digest]))


def export_sqlite(bench: Bench) -> Workload:
    client, load_rows, reset = sqlite_table(bench)
    reset()
    output([*client, load_rows])
    ours = bench.run(f"sqlite:{client[1]}", read={"table": "target"}, write={"csv": str(bench.output), "header": False})
    peers = {"sqlite3 -csv": shell([*client, "-csv", "select * from target"], into=bench.output)}
    return Workload(
        ours, peers, 1, partial(bench.output.unlink, missing_ok=True), partial(output, ["wc", "-l", str(bench.output)])
    )


WORKLOADS: dict[str, Callable[[Bench], Workload]] = {
    "load-mixed": load_beside_pgloader,
    **{f"load-{shape}": partial(load, shape) for shape in list(SHAPES)[3:]},
    "load-indexed": partial(
        load, "mixed", after="alter table target add primary key (id); create index on target (name)"
    ),
    "load-partitioned": load_partitioned,
    "load-atomic": partial(load, "mixed", atomic=True),
    "load-replace": replace,
    "load-chunk-100": small_chunks,
    "load-sql-writer": sql_writer,
    "load-tiny-files": tiny_files,
    "load-tiny-partitions": partial(tiny_files, partition={"by": "file"}),
    "load-5000-rows": load_small,
    "load-gzip": load_gzip,
    "load-2ms-away": distant,
    "load-sqlite": load_sqlite,
    "export-sqlite": export_sqlite,
}
