"""Remote steps: what more workers gain on a job that waits for an API, and what sharing out a partition costs."""
import contextlib
import shlex
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from context import Bench, Yaml, empty_table, make_table, table_digest
from harness import Command, Workload

ANSWER_SECONDS = 0.1
RECORDS = 1280
RECORDS_A_PART = 10
PARTITIONS = 10_000
MOST_SECONDS_A_PARTITION = 0.010


class SlowHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        time.sleep(ANSWER_SECONDS)
        body = b'{"tier": "gold"}'
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class SlowApi(ThreadingHTTPServer):
    request_queue_size = 128


@contextlib.contextmanager
def slow_api() -> Iterator[int]:
    with SlowApi(("127.0.0.1", 0), SlowHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def numbered_files(bench: Bench, files: int, records: int) -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        for index in range(files):
            keys = range(index * records, (index + 1) * records)
            (folder / f"{index}.csv").write_text("id\n" + "".join(f"{key}\n" for key in keys))

    return bench.inputs.kept(f"numbers-{files}-by-{records}", make) / "*.csv"


def team(launch: Command, size: int) -> Command:
    """An Indexed Job in small: the same command in `size` processes of one thread, from the first start to the last end."""
    one = f"JOB_COMPLETION_INDEX=$i STINT_RUN_KEY=$key STINT_THREADS=1 {shlex.join(launch)}"
    script = f"key=$(date +%s%N); for ((i = 0; i < {size}; i++)); do {one} & pids+=($!); done; "
    return ["bash", "-c", script + 'for pid in "${pids[@]}"; do wait "$pid" || exit; done']


def beside_one_worker(by: str, size: int, goal: float, bench: Bench) -> Workload:
    port = bench.servers.enter_context(slow_api())
    make_table("tiers", {"id": "int", "tier": "text"})
    parts = max(int(RECORDS * bench.inputs.scale) // RECORDS_A_PART, 1)
    source = numbered_files(bench, *((parts, RECORDS_A_PART) if by == "file" else (1, parts * RECORDS_A_PART)))
    launch = bench.run(
        partition={"by": by, "remote": True},
        chunk=RECORDS_A_PART,
        read={"csv": str(source)},
        process=[{"http": f"http://127.0.0.1:{port}/${{record.id}}", "fields": {"tier": "text"}}],
        write={"table": "tiers"},
    )
    count = parts * RECORDS_A_PART
    return Workload(
        team(launch, size),
        {},
        goal,
        partial(empty_table, "tiers"),
        partial(table_digest, "tiers"),
        expected=partial(table_digest, f"(select generate_series(0, {count - 1}), 'gold'::text)"),
        runs=1,
        allowances={"one worker's waiting alone": count * ANSWER_SECONDS},
    )


def coordination(bench: Bench) -> Workload:
    """Each partition holds one record, so all the time counts as coordination."""
    count = max(int(PARTITIONS * bench.inputs.scale), 1)
    make_table("numbers", {"id": "int"})
    read: Yaml = {"csv": str(numbered_files(bench, count, 1))}
    launch = bench.run(partition={"by": "file", "remote": True}, read=read, write={"table": "numbers"})
    return Workload(
        team(launch, 8),
        {},
        allowances={"10 ms a partition": count * MOST_SECONDS_A_PARTITION},
        reset=partial(empty_table, "numbers"),
        result=partial(table_digest, "numbers"),
        expected=partial(table_digest, f"(select generate_series(0, {count - 1}))"),
        runs=1,
    )


WORKLOADS: dict[str, Callable[[Bench], Workload]] = {
    "scale-8-workers": partial(beside_one_worker, "file", 8, 7),
    "scale-32-workers": partial(beside_one_worker, "file", 32, 24),
    "scale-32-workers-by-chunk": partial(beside_one_worker, "chunk", 32, 24),
    "scale-10000-partitions": coordination,
}
