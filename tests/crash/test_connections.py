"""The server, the network or a pooler fails under a running load."""
import os
import signal
import threading

import pytest
from support.databases import PostgresDatabase
from support.pgbouncer import PgBouncer
from support.proxy import CuttingProxy
from support.servers import Postgres, wait_until
from support.workload import Workload

# On PostgreSQL the statement soon goes by the name under which it is prepared.
CHECKPOINT = rb"UPDATE stint_checkpoint SET records|stint_commit\0"


def frozen(stint, point, **env):
    """A launch that has stopped itself with SIGSTOP at a point."""
    process = stint.start(env={"STINT_FAULT": f"{point}:stop", "STINT_THREADS": 3, **env})
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]), process.stderr.read()
    return process


def thaw(stint, process, code=0):
    process.send_signal(signal.SIGCONT)
    return stint.finish(process, code)


@pytest.mark.threads
@pytest.mark.parametrize("when", ["before", "after", "half-open"])
@pytest.mark.parametrize(
    "kind, nth", [("insert", 4), ("insert", 15), ("atomic", 1), ("table_and_file", 4), ("file", 2)]
)
def test_a_connection_cut_at_a_commit_is_settled_in_the_same_launch(stint, server_database, kind, nth, when):
    workload = Workload(stint, server_database, kind)
    with CuttingProxy(server_database.url, CHECKPOINT, nth, when) as proxy:
        stint.run(env={"STINT_DATABASE_URL": proxy.url, "STINT_THREADS": 3})
        assert proxy.has_cut
    workload.check()


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_sql_tasklet_takes_effect_once_though_its_commit_is_cut(stint, server_database, when):
    server_database.run("create table marks (n int)")
    stint.step("sql: insert into marks values (1)")
    with CuttingProxy(server_database.url, CHECKPOINT, 1, when) as proxy:
        stint.run(env={"STINT_DATABASE_URL": proxy.url})
        assert proxy.has_cut
    assert server_database.column("select n from marks") == [1]


@pytest.mark.parametrize("relaunch", [False, True])
def test_a_server_crash_that_moves_the_checkpoint_back_loses_nothing(stint, relaunch):
    # Without its WAL writer at work, the server forgets the asynchronous commits.
    with Postgres(wal_writer_delay="10s", wal_writer_flush_after="1GB") as server:
        database = stint.use(PostgresDatabase(server))
        workload = Workload(stint, database, "insert")
        process = frozen(stint, "commit.after:8")
        before = workload.loaded()
        server.stop()
        server.start()
        assert workload.loaded() < before
        if relaunch:
            process.kill()
            stint.finish(process, -signal.SIGKILL)
            stint.run()
        else:
            thaw(stint, process)
        workload.check()


def test_the_first_connection_is_retried(stint):
    with Postgres() as server:
        workload = Workload(stint, stint.use(PostgresDatabase(server)), "insert")
        server.stop()
        process = stint.start()
        assert b"retry 1" in process.stderr.readline()
        server.start()
        stint.finish(process)
        workload.check()


@pytest.mark.threads
@pytest.mark.parametrize("pool_size", [1, 2])
@pytest.mark.parametrize("kind", ["insert", "upsert"])
def test_a_pool_smaller_than_the_thread_count_loads_and_resumes(stint, postgres, kind, pool_size):
    workload = Workload(stint, postgres, kind)
    with PgBouncer(postgres, pool_size) as pooler:
        stint.env.update(STINT_DATABASE_URL=pooler.url, STINT_THREADS=6)
        stint.run(code=-signal.SIGKILL, env={"STINT_FAULT": "commit.before:6:kill"})
        stint.run()
    workload.check()


@pytest.mark.threads
def test_with_few_connections_to_be_had_it_runs_on_few(stint, postgres):
    workload = Workload(stint, postgres, "insert")
    role = f"few_{postgres.name}"
    postgres.run(f"create role {role} login connection limit 3", f"grant all on items to {role}")
    postgres.run(f"grant all on schema public to {role}")
    stint.run(env={"STINT_DATABASE_URL": postgres.url.replace("postgres@", f"{role}@"), "STINT_THREADS": 8})
    workload.check()


def test_a_stricter_default_isolation_does_not_fail_parallel_blocks(stint, postgres):
    postgres.run(f"alter database {postgres.name} set default_transaction_isolation = serializable")
    workload = Workload(stint, postgres, "insert")
    assert "retry" not in stint.run(env={"STINT_THREADS": 4}).stderr
    workload.check()


@pytest.mark.threads
def test_an_index_build_queued_behind_the_load_does_not_hang_it(stint, postgres):
    workload = Workload(stint, postgres, "insert", records=1500)
    process = frozen(stint, "block.sent:7")
    builder = threading.Thread(target=postgres.run, args=["create index on items (name)"])
    builder.start()
    wait_until(lambda: postgres.value("select count(*) from pg_locks where not granted"), "the index build to queue")
    thaw(stint, process)
    builder.join()
    workload.check()


def take_over(stint, point, faults=""):
    """Freezes a launch, lets one with another repository claim the step and load some more, and thaws the first."""
    repository = {"STINT_REPOSITORY_URL": "sqlite:second-repository.db"}
    first = frozen(stint, faults + point, STINT_THREADS=1)
    stint.run(code=-signal.SIGKILL, env={"STINT_FAULT": "commit.after:3:kill", **repository})
    result = thaw(stint, first, code=None)
    stint.run(env=repository)
    return result


@pytest.fixture
def plain_load(stint, server_database):
    """A load into a table with no key, where nothing but the fence stops a double."""
    server_database.run("create table plain (id int)")
    stint.write("in.csv", "id\n" + "".join(f"{index}\n" for index in range(200)))
    stint.step("chunk: 10\nread: {csv: in.csv}\nwrite: {table: plain}\nretry: {backoff: 10ms}")
    stint.env["STINT_RUN_KEY"] = "the-run"
    return server_database


@pytest.mark.parametrize("point", ["commit.after:4", "commit.before:4", "block.sent:4"])
def test_a_launch_that_wakes_after_a_takeover_writes_nothing_more(stint, plain_load, point):
    result = take_over(stint, point)
    assert result.returncode == 4 and "taken this step over" in result.stderr
    assert plain_load.column("select id from plain order by id") == list(range(200))


def test_without_the_fence_that_same_takeover_doubles_records(stint, plain_load):
    take_over(stint, "commit.after:4", faults="fence:0:fail,")
    assert plain_load.value("select count(*) - count(distinct id) from plain") > 0


def test_a_program_is_started_anew_when_the_last_commit_is_lost(stint, postgres):
    stint.write("in.csv", "id\n1\n2\n")
    stint.step("atomic: true\nread: {csv: in.csv}\nprocess: [{exec: [cat]}]\nwrite: {table: t, create: true}")
    with CuttingProxy(postgres.url, CHECKPOINT, 1, "before") as proxy:
        stint.run(env={"STINT_DATABASE_URL": proxy.url})
        assert proxy.has_cut
    assert postgres.column("select id from t order by id") == ["1", "2"]
