"""File to file: other shapes, formats and compressions, and each family of processors."""
from collections.abc import Callable
from functools import partial
from pathlib import Path

from context import Bench, Yaml, make_table, scan_digest, shell
from harness import Workload, timed
from inputs import SHAPES, duckdb
from servers import sql

MIXED = SHAPES["mixed"].types()


def to_csv(bench: Bench, query: str, result: str, goal: float = 1, **step: object) -> Workload:
    ours = bench.run("", write={"csv": str(bench.output)}, **step)
    peers = {"DuckDB": duckdb(f"copy ({query}) to '{bench.output}'")}
    return Workload(ours, peers, goal, bench.remove_outputs, partial(scan_digest, result))


def convert(shape: str, bench: Bench) -> Workload:
    """stint and DuckDB check and print each value by its type; qsv and Miller only pass text through."""
    typed = f"read_csv('{bench.output}', header=true, columns={SHAPES[shape].types()})"
    return to_csv(bench, f"from {bench.inputs.scan(shape)}", typed, read=bench.reader(shape))


def as_text(bench: Bench) -> str:
    return f"read_csv('{bench.output}', header=true, all_varchar=true)"


def select(bench: Bench) -> Workload:
    source = str(bench.inputs.file("mixed"))
    query = f"select city, id, name from read_csv('{source}', all_varchar=true)"
    work = to_csv(bench, query, as_text(bench), read={"csv": source}, process=[{"select": ["city", "id", "name"]}])
    work.peers["qsv"] = ["qsv", "select", "city,id,name", source, "-o", str(bench.output)]
    work.peers["Miller"] = shell(["mlr", "--csv", "cut", "-o", "-f", "city,id,name", source], into=bench.output)
    return work


def process(query: str, processors: list[Yaml], bench: Bench) -> Workload:
    query = query.replace("ROWS", bench.inputs.scan("mixed"))
    return to_csv(bench, query, as_text(bench), read=bench.reader("mixed"), process=processors)


def compute(ours: dict[str, str], theirs: dict[str, str], bench: Bench) -> Workload:
    columns = ", ".join(f"{theirs.get(name, expression)} as {name}" for name, expression in ours.items())
    return process(f"select id, {columns} from ROWS", [{"set": ours}, {"select": ["id", *ours]}], bench)


def lookup(bench: Bench) -> Workload:
    make_table("levels", {"visits": "int primary key", "level": "text"})
    sql("insert into levels select n, 'level ' || n % 7 from generate_series(0, 999) n")
    query = "select r.*, level from ROWS r join (select n as visits, 'level ' || n % 7 as level from range(1000) t(n)) using (visits)"
    return process(query, [{"lookup": "levels", "key": ["visits"]}], bench)


def read_format(kind: str, name: str, options: str, goal: float, bench: Bench) -> Workload:
    source = bench.inputs.copied(name, bench.inputs.rows("mixed"), options)
    scan = bench.inputs.scan("mixed", source) if kind == "csv" else f"read_json('{source}', columns={MIXED})"
    return to_csv(
        bench, f"from {scan}", bench.inputs.scan("mixed", bench.output), goal, read=bench.reader("mixed", source, kind)
    )


def write_format(kind: str, name: str, options: str, bench: Bench) -> Workload:
    target = bench.scratch / name
    ours = bench.run(read=bench.reader("mixed"), write={kind: str(target)})
    peers = {"DuckDB": duckdb(f"copy (from {bench.inputs.scan('mixed')}) to '{target}' ({options})")}
    scan = bench.inputs.scan("mixed", target) if kind == "csv" else f"read_json('{target}', columns={MIXED})"
    return Workload(ours, peers, 1, bench.remove_outputs, partial(scan_digest, scan))


def fixed_places() -> Yaml:
    places = {"id": "1-8", "name": "9-24", "born": "25-34", "amount": "35-43", "city": "44-51", "visits": "52-54"}
    return {name: {"at": at, "type": MIXED[name]} for name, at in places.items()}


def beside_csv(bench: Bench, read: Yaml) -> Workload:
    plain = bench.run(read=bench.reader("mixed"), write={"csv": str(bench.output)})
    ours = bench.run(read=read, write={"csv": str(bench.output)})
    return Workload(
        ours, {"stint on the same rows as CSV": plain}, 1, bench.remove_outputs, partial(scan_digest, as_text(bench))
    )


def written_by_stint(bench: Bench, name: str, write: Callable[[str], Yaml]) -> Path:
    return bench.inputs.kept(name, lambda path: timed(bench.run(read=bench.reader("mixed"), write=write(str(path)))))


def read_fixed(bench: Bench) -> Workload:
    places = {name: {"at": place["at"]} for name, place in fixed_places().items()}
    source = written_by_stint(bench, "mixed.txt", lambda path: {"fixed": path, "fields": places})
    return beside_csv(bench, {"fixed": str(source), "fields": fixed_places()})


def read_xml(bench: Bench) -> Workload:
    source = written_by_stint(bench, "mixed.xml", lambda path: {"xml": path})
    work = beside_csv(bench, {**bench.reader("mixed", source, "xml"), "records": "/records/record"})
    work.peers, work.goal = {"xmlwf, a bare expat pass": ["xmlwf", "-r", "-n", str(source)]}, 1 / 1.5
    work.expected = partial(scan_digest, f"read_csv('{bench.inputs.file('mixed')}', all_varchar=true)")
    return work


def write_lines(kind: str, line: str, bench: Bench) -> Workload:
    """DuckDB has neither format, so it prints the same lines by hand."""
    fields = {name: {"at": place["at"]} for name, place in fixed_places().items()}
    target = bench.scratch / "out.txt"
    write: Yaml = {kind: str(target), "fields": fields} if kind == "fixed" else {kind: str(target)}
    ours = bench.run(read=bench.reader("mixed"), write=write)
    query = f"copy (select {line} from {bench.inputs.scan('mixed')}) to '{target}' (format csv, header false, quote '')"
    return Workload(ours, {"DuckDB, by hand": duckdb(query)}, 1, bench.remove_outputs)


FIXED_LINE = "lpad(id::text, 8, ' ') || rpad(name, 16, ' ') || born || lpad(amount::text, 9, ' ') || rpad(city, 8, ' ') || lpad(visits::text, 3, ' ')"
XML_LINE = "concat('<record>', " + "".join(f"'<{name}>', {name}, '</{name}>', " for name in MIXED) + "'</record>')"

WORKLOADS: dict[str, Callable[[Bench], Workload]] = {
    **{f"convert-{shape}": partial(convert, shape) for shape in list(SHAPES)[2:]},
    "read-jsonl": partial(read_format, "jsonl", "mixed.jsonl", "format json", 1.5),
    "read-json": partial(read_format, "json", "mixed.json", "format json, array true", 1),
    "read-gzip": partial(read_format, "csv", "mixed.csv.gz", "compression gzip", 1.5),
    "read-zstd": partial(read_format, "csv", "mixed.csv.zst", "compression zstd", 1),
    "read-fixed": read_fixed,
    "read-xml": read_xml,
    "write-jsonl": partial(write_format, "jsonl", "out.jsonl", "format json"),
    "write-json": partial(write_format, "json", "out.json", "format json, array true"),
    "write-gzip": partial(write_format, "csv", "out.csv.gz", "compression gzip"),
    "write-zstd": partial(write_format, "csv", "out.csv.zst", "compression zstd"),
    "write-fixed": partial(write_lines, "fixed", FIXED_LINE),
    "write-xml": partial(write_lines, "xml", XML_LINE),
    "process-select": select,
    "process-filter": partial(
        process, "from ROWS where visits > 500 and city like '%o%'", [{"filter": "visits > 500 and city like '%o%'"}]
    ),
    "process-text": partial(
        compute, {"a": "upper(name) || '-' || substr(city, 2, 3)", "b": "length(replace(name, 'a', 'xy'))"}, {}
    ),
    "process-numbers": partial(
        compute, {"a": "round(amount * visits * 1.19, 2)", "b": "id % 97 + abs(visits - 500)"}, {}
    ),
    "process-dates": partial(
        compute,
        {"a": "to_char(born + 30, 'DD/MM/YYYY')", "b": "extract(year from born)"},
        {"a": "strftime(born + 30, '%d/%m/%Y')"},
    ),
    "process-regex": partial(compute, {"a": "regexp_replace(name, '([a-z]+) ([a-z]+)', '\\2, \\1')"}, {}),
    "process-digest": partial(compute, {"a": "md5(name || id::text)"}, {}),
    "process-lookup": lookup,
}
