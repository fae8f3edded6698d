"""One allocation or I/O call fails, in stint or a library. The launch says so or succeeds, and the next one finishes.

STINT_FAILING chooses the calls: a number for a seeded sample of that size, `stacks` for the first call from each
distinct stack, or `all`.
"""
import gzip
import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support.databases import PostgresDatabase, SqliteDatabase
from support.mariadb import MariaDb, MariaDbDatabase
from support.stint import BINARY, Stint
from support.workload import Workload

CHOICE = os.environ.get("STINT_FAILING", "6")


class Formats:
    """File to file through libyaml, expat, PCRE2, zlib, jansson and iconv."""

    def __init__(self, stint):
        self.stint = stint
        records = "".join(f'<r id="{n}"><name>né {n}</name><tag>a</tag><tag>b</tag></r>' for n in (1, "x", 2, 3))
        stint.write("in/é.xml.gz", gzip.compress(f"<all>{records}</all>".encode()))
        stint.env["STINT_RUN_KEY"] = "the-run"
        stint.step(
            """
            chunk: 2
            read: {xml: "in/*.xml.gz", fields: {id: int}}
            process:
              - set: {name: "regexp_replace(name, '[0-9]+', '#')"}
            skip: {limit: 1}
            write: {jsonl: out/all.jsonl.gz, encoding: ISO-8859-1}
            """
        )

    def check(self):
        written = gzip.decompress((self.stint.folder / "out/all.jsonl.gz").read_bytes()).decode("latin-1")
        assert written == "".join(f'{{"id":{n},"name":"né #","tag":["a","b"]}}\n' for n in (1, 2, 3))


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "failing.so"
    source = Path(__file__).with_name("failing.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-O1", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


def launch(folder, server, job, shim, kind, at):
    """Runs the job afresh with that call failing, then again if need be. Returns the calls that the shim listed."""
    folder.mkdir()
    stint = Stint(folder)
    on_server = MariaDbDatabase if isinstance(server, MariaDb) else PostgresDatabase
    database = stint.use(on_server(server) if server else SqliteDatabase(folder / "test.db"))
    workload = Formats(stint) if job == "formats" else Workload(stint, database, job, records=30, chunk=15, seed=3)
    stint.env["STINT_THREADS"] = 1
    failing = {"LD_PRELOAD": shim, "FAILING": kind, "FAILING_AT": at, "FAILING_LIST": folder / "calls"}
    # Libraries leak on their own paths of failure.
    failing["ASAN_OPTIONS"] = "exitcode=99:verify_asan_link_order=0:detect_leaks=0"
    # Connector/C, and what it calls in glibc and OpenSSL as it starts, do not check a few of their allocations.
    may_crash = isinstance(server, MariaDb) and kind == "memory"
    failing["ASAN_OPTIONS"] += ":handle_segv=0" * may_crash
    result = stint.run(code=None, env=failing)
    calls = stint.read("calls").splitlines()
    try:
        # Exit 3 would blame the data, and tell a scheduler not to try again. Exit 2 is for an unreadable job file.
        # The C library itself ends a process in which a loaded library's thread-local data finds no room.
        aborted = result.returncode == 127 and "cannot allocate memory for thread-local data" in result.stderr
        aborted |= may_crash and result.returncode in (-signal.SIGSEGV, -signal.SIGABRT)
        assert result.returncode in (0, 1, 2) or aborted
        if at and calls and calls[0].split()[0].endswith("alloc") and calls[0].split()[1] == BINARY.name:
            assert result.returncode == 1 and "stint: out of memory" in result.stderr
        if result.returncode:
            assert at and (aborted or any(sign in result.stderr for sign in ("error ", "stint:", "stint.yml")))
            stint.run()
        workload.check()
    except Exception as error:
        raise AssertionError(f"call {at}, {calls[:1]}: exit {result.returncode}\n{result.stderr}\n{error}") from error
    finally:
        if server:
            database.drop()
    shutil.rmtree(folder)
    return calls


def choose(calls):
    if CHOICE == "all":
        return range(1, len(calls) + 1)
    firsts = sorted({call: at for at, call in reversed(list(enumerate(calls, 1)))}.values())
    return firsts if CHOICE == "stacks" else random.Random(1).sample(firsts, int(CHOICE))


@pytest.mark.parametrize("kind", ["memory", "io"])
@pytest.mark.parametrize(
    "job, on",
    [("insert", "sqlite"), ("insert", "postgres"), ("insert", "mysql"), ("file", "sqlite"), ("formats", "sqlite")],
)
def test_a_failed_call_ends_clearly_and_the_same_command_finishes(request, tmp_path, shim, job, on, kind):
    server = None if on == "sqlite" else request.getfixturevalue(f"{on}_server")
    failures = []
    for at in choose(launch(tmp_path / "0", server, job, shim, kind, 0)):
        try:
            launch(tmp_path / str(at), server, job, shim, kind, at)
        except AssertionError as error:
            failures.append(str(error))
    assert not failures, "\n\n".join(failures)


def test_libpq_without_memory_for_the_end_of_a_pipeline_does_not_hang(tmp_path, shim, postgres_server):
    calls = launch(tmp_path / "0", postgres_server, "insert", shim, "memory", 0)
    results = [at for at, call in enumerate(calls, 1) if "PQmakeEmptyPGresult" in call]
    assert results
    for at in results[-2:]:
        launch(tmp_path / str(at), postgres_server, "insert", shim, "memory", at)
