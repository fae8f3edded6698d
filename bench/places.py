"""Files elsewhere, APIs, and other programs."""
import importlib
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from context import Bench, Yaml, scan_digest, shell
from files import as_text, to_csv
from harness import Command, Workload
from inputs import duckdb
from loads import copy_from, load
from main_paths import beside_plain_load, employee_load
from servers import output, psql, web_server

CURL = ["curl", "--silent", "--fail", "--noproxy", "*"]


def test_server(bench: Bench, module: str, name: str) -> Any:
    """Starts one of the servers that the tests use."""
    sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
    return bench.servers.enter_context(getattr(importlib.import_module(f"support.{module}"), name)())


def s3_server(bench: Bench) -> Any:
    server = test_server(bench, "seaweed", "Seaweed")
    os.environ.update(server.environment())
    return server


def sftp_server(bench: Bench) -> tuple[str, Yaml, Command]:
    """Its URL, stint's options for it, and OpenSSH's command that copies to or from it."""
    server = test_server(bench, "places", "Sshd")
    scp = ["scp", "-q", "-F", "none", "-i", str(server.key), "-o", f"UserKnownHostsFile={server.known_hosts}"]
    return server.url, {"sftp": {"key": str(server.key), "known_hosts": str(server.known_hosts)}}, scp


def load_over_http(bench: Bench) -> Workload:
    source = bench.inputs.file("employees")
    port = bench.servers.enter_context(web_server(source.parent))
    return beside_plain_load(bench, 1 / 1.2, employee_load(bench, f"http://127.0.0.1:{port}/{source.name}"))


def load_from_s3(bench: Bench) -> Workload:
    """SeaweedFS would compress text, and spend more CPU on unpacking it than stint does on the whole load."""
    source = bench.inputs.file("employees")
    patient = [*CURL, "--retry", "5", "--retry-all-errors"]  # A server that has just started may refuse an upload.
    output([*patient, "-Hcontent-type:image/png", "-T", str(source), f"{s3_server(bench).filer}/employees.csv"])
    return beside_plain_load(bench, 1 / 1.2, employee_load(bench, "s3://bucket/employees.csv"))


def load_from_sftp(bench: Bench) -> Workload:
    url, options, scp = sftp_server(bench)
    source, copy = bench.inputs.file("mixed"), bench.scratch / "out.csv"
    work = load("mixed", bench, read={**bench.reader("mixed", f"{url}{source}"), **options})
    fetch = [*scp, f"{url.replace('sftp:', 'scp:')}/{source}", str(copy)]
    work.peers = {
        "scp, then psql \\copy": shell(fetch, psql(copy_from(bench, "mixed").replace(str(source), str(copy))))
    }
    return work


def convert_here(bench: Bench) -> Command:
    return duckdb(f"copy (from {bench.inputs.scan('mixed')}) to '{bench.scratch}/out-here.csv'")


def write_to_s3(bench: Bench) -> Workload:
    server = s3_server(bench)
    account = f"{os.environ['AWS_ACCESS_KEY_ID']}:{os.environ['AWS_SECRET_ACCESS_KEY']}"
    signed = [*CURL, "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", account, "-Hx-amz-content-sha256:UNSIGNED-PAYLOAD"]
    upload = [*signed, "-T", f"{bench.scratch}/out-here.csv", f"{server.endpoint}/bucket/out.csv"]

    def result() -> str:
        output(
            [
                *CURL,
                "-o",
                str(bench.output),
                f"{server.filer}/out.csv",
                "--next",
                *CURL[1:],
                "-XDELETE",
                f"{server.filer}/out.csv",
            ]
        )
        return scan_digest(bench.inputs.scan("mixed", bench.output))

    ours = bench.run(read=bench.reader("mixed"), write={"csv": "s3://bucket/out.csv"})
    return Workload(ours, {"DuckDB, then curl": shell(convert_here(bench), upload)}, 1, bench.remove_outputs, result)


def write_to_sftp(bench: Bench) -> Workload:
    url, options, scp = sftp_server(bench)
    upload = [*scp, f"{bench.scratch}/out-here.csv", f"{url.replace('sftp:', 'scp:')}/{bench.output}"]
    ours = bench.run(read=bench.reader("mixed"), write={"csv": f"{url}{bench.output}", **options})
    result = partial(scan_digest, bench.inputs.scan("mixed", bench.output))
    return Workload(ours, {"DuckDB, then scp": shell(convert_here(bench), upload)}, 1, bench.remove_outputs, result)


def api(bench: Bench, pages: int, records: int) -> str:
    """Serves the pages URL/0 and so on, each with a link to the next."""

    def make(folder: Path) -> None:
        folder.mkdir()
        for page in range(pages):
            data = [{"id": page * records + n, "name": f"name {page} {n}"} for n in range(records)]
            body = {"page": page, "data": data, "next": str(page + 1) if page + 1 < pages else None}
            (folder / str(page)).write_text(json.dumps(body) + "\n")

    port = bench.servers.enter_context(web_server(bench.inputs.kept(f"api-{pages}-{records}", make)))
    return f"http://127.0.0.1:{port}"


def curl_into_csv(bench: Bench, urls: str, query: str) -> dict[str, Command]:
    replies = bench.scratch / "out.jsonl"
    convert = duckdb(f"copy ({query} from read_json('{replies}')) to '{bench.output}'")
    return {"curl, then DuckDB": shell(shell([*CURL, urls], into=replies), convert)}


def read_pages(bench: Bench) -> Workload:
    pages = max(int(2000 * bench.inputs.scale), 1)
    url = api(bench, pages, 500)
    work = to_csv(bench, "", as_text(bench), read={"http": f"{url}/0", "records": "data", "next": "next"})
    work.peers = curl_into_csv(bench, f"{url}/[0-{pages - 1}]", "select unnest(data, recursive := true)")
    return work


def numbers(bench: Bench) -> tuple[int, Yaml]:
    count = max(int(20_000 * bench.inputs.scale), 1)
    return count, {"csv": str(bench.inputs.copied("numbers.csv", f"select range as n from range({count})"))}


def process_http(bench: Bench) -> Workload:
    count, read = numbers(bench)
    url = api(bench, count, 1)
    process = [{"http": url + "/${record.n}", "fields": {"page": "int"}}, {"select": ["page"]}]
    work = to_csv(bench, "", as_text(bench), read=read, process=process)
    work.peers = curl_into_csv(bench, f"{url}/[0-{count - 1}]", "select page")
    return work


def write_http(bench: Bench) -> Workload:
    count, read = numbers(bench)
    url = f"{api(bench, 1, 1)}/sink"
    peer = [*CURL, "--json", '{"n":"1"}', f"{url}?[1-{count}]"]
    return Workload(bench.run(read=read, write={"http": url}), {"curl, one body again and again": peer})


def process_exec(bench: Bench) -> Workload:
    typed = bench.inputs.scan("mixed", bench.output)
    work = to_csv(bench, "", typed, read=bench.reader("mixed"), process=[{"exec": ["cat"]}])
    lines = duckdb(f"copy (from {bench.inputs.scan('mixed')}) to '/dev/stdout' (format json)")
    columns = bench.reader("mixed")["fields"]
    back = duckdb(f"copy (from read_ndjson('/dev/stdin', columns={columns})) to '{bench.output}'")
    work.peers = {"DuckDB | cat | DuckDB": shell(lines, ["cat"], back, joint=" | ")}
    return work


WORKLOADS: dict[str, Callable[[Bench], Workload]] = {
    "load-over-http": load_over_http,
    "load-from-s3": load_from_s3,
    "load-from-sftp": load_from_sftp,
    "write-to-s3": write_to_s3,
    "write-to-sftp": write_to_sftp,
    "read-http-pages": read_pages,
    "process-http": process_http,
    "write-http": write_http,
    "process-exec": process_exec,
}
