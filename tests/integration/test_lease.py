"""One launch at a time, stops, and what a launch finds of one that died."""
import os
import signal

import pytest
from support.pgbouncer import PgBouncer
from support.proxy import CuttingProxy
from support.recorded import executions, numbers, steps, wait_for_log, wait_until_frozen
from support.servers import wait_until

QUICK = {"STINT_TEST_LEASE": 2000}
ELSEWHERE = {"STINT_TEST_ELSEWHERE": 1}


def waiting_job(stint, keys="enabled: true"):
    stint.env.update(QUICK)
    stint.job(
        f"""
        jobs:
          job:
            {keys}
            steps:
              - name: hold
                wait: go
                poll: 20ms
                listeners: {{before_step: [log: holding]}}
            listeners: {{on_failure: [print: "${{job.error}}"]}}
    """
    )


def start_waiting(stint, *arguments, env=None):
    process = stint.start(*arguments, env=env)
    wait_for_log(process, "holding")
    return process


def load_job(stint, database):
    database.run("create table items (id int)")
    stint.write("in.csv", numbers(range(10)))
    stint.step("chunk: 2\nread: {csv: in.csv}\nwrite: {table: items}")


def assert_loaded_once(database):
    assert database.column("select id from items order by id") == list(range(10))
    assert database.value("select sum(WRITE_COUNT) from BATCH_STEP_EXECUTION") == 10
    assert database.value("select count(*) from BATCH_JOB_INSTANCE") == 1
    for table in ("BATCH_JOB_EXECUTION", "BATCH_STEP_EXECUTION", "TASK_EXECUTION"):
        assert database.value(f"select count(*) from {table} where END_TIME is null") == 0


@pytest.mark.threads
def test_a_second_launch_exits_4_and_is_recorded(stint, database):
    waiting_job(stint)
    first = start_waiting(stint)
    assert f"process {first.pid}" in stint.run(code=4).stderr
    stint.write("go", "")
    stint.finish(first)
    assert executions(database) == [(1, "COMPLETED")]
    assert database.column("select EXIT_CODE from TASK_EXECUTION order by TASK_EXECUTION_ID") == [0, 4]


def test_of_launches_that_meet_an_empty_database_together_one_runs(stint, database):
    waiting_job(stint)
    launches = [stint.start() for _ in range(3)]
    wait_until(lambda: sum(launch.poll() is not None for launch in launches) == 2, "two to give way")
    stint.write("go", "")
    assert sorted(stint.finish(launch, None).returncode for launch in launches) == [0, 4, 4]


def test_concurrent_narrows_the_lease_to_the_instance(stint, sqlite):
    waiting_job(stint, "concurrent: true\n            params: {region: {}}")
    launches = [start_waiting(stint, "run", f"region={region}") for region in ("eu", "us")]
    stint.run("run", "region=eu", code=4)
    stint.write("go", "")
    for launch in launches:
        stint.finish(launch)
    assert executions(sqlite) == [(1, "COMPLETED"), (2, "COMPLETED")]


@pytest.mark.parametrize(
    "kind, where",
    [("postgres", {}), ("mysql", {}), ("postgres", ELSEWHERE), ("sqlite", ELSEWHERE)],
    ids=["process", "process-mysql", "session", "lock"],
)
def test_a_dead_launch_is_taken_over_at_once_and_closed_with_true_counts(stint, request, kind, where):
    database = request.getfixturevalue(kind)
    load_job(stint, database)
    stint.run(
        code=-9, env={"STINT_FAULT": "commit.after:2:kill", "STINT_THREADS": 1, "STINT_TEST_LEASE": 10**9, **where}
    )
    stint.run()
    assert steps(database, "STATUS, WRITE_COUNT") == [("step", "FAILED", 4), ("step", "COMPLETED", 6)]
    assert_loaded_once(database)


def test_a_dead_execution_gets_true_counts_even_if_it_is_not_resumed(stint, sqlite):
    load_job(stint, sqlite)
    stint.run(code=-9, env={"STINT_FAULT": "commit.after:2:kill", "STINT_THREADS": 1})
    stint.write("in.csv", numbers(range(20, 30)))
    assert "4 rows" in stint.run(code=3).stderr
    assert steps(sqlite, "STATUS, WRITE_COUNT") == [("step", "FAILED", 4)]


@pytest.mark.parametrize(
    "point",
    [
        "store.leased:1",
        "store.before_commit:1",
        "store.after_commit:1",
        "step.worked:1",
        "store.before_commit:2",
        "store.after_commit:2",
        "store.before_commit:3",
    ],
)
def test_a_kill_at_any_commit_of_the_repository_loads_once(stint, postgres, point):
    load_job(stint, postgres)
    stint.run(code=-9, env={"STINT_FAULT": f"{point}:kill"})
    stint.run()
    assert_loaded_once(postgres)


@pytest.mark.parametrize("nth", [1, 2, 3])
@pytest.mark.parametrize("point", ["before_commit", "after_commit"])
def test_each_write_of_the_repository_survives_a_lost_connection(stint, sqlite, point, nth):
    load_job(stint, sqlite)
    assert "retry 1" in stint.run(env={"STINT_FAULT": f"store.{point}:{nth}:fail"}).stderr
    assert executions(sqlite) == [(1, "COMPLETED")]
    assert_loaded_once(sqlite)


@pytest.mark.parametrize("nth", [1, 2, 3])
@pytest.mark.parametrize("when", ["after", "half-open"])
def test_a_connection_cut_at_a_commit_of_the_repository_changes_nothing(stint, postgres, nth, when):
    stint.step("print: hello")
    stint.run()
    with CuttingProxy(postgres.url, b"stint_lease", nth, when) as proxy:
        assert stint.run(env={"STINT_DATABASE_URL": proxy.url}).stdout == "hello\n"
    assert proxy.has_cut
    assert executions(postgres) == [(1, "COMPLETED"), (2, "COMPLETED")]


@pytest.mark.threads
def test_a_frozen_launch_loses_its_lease_and_changes_nothing_when_it_wakes(stint, postgres):
    load_job(stint, postgres)
    frozen = stint.start(env={"STINT_FAULT": "commit.after:2:stop", "STINT_TEST_LEASE": 600})
    wait_until_frozen(frozen)
    stint.run(env=QUICK)
    frozen.send_signal(signal.SIGCONT)
    stint.finish(frozen, 4)
    assert executions(postgres) == [(1, "FAILED"), (1, "COMPLETED")]
    assert_loaded_once(postgres)


def test_behind_a_pool_of_one_a_live_holder_stands_and_a_dead_one_lapses(stint, postgres):
    waiting_job(stint)
    with PgBouncer(postgres, 1) as pooler:
        stint.env.update(ELSEWHERE, STINT_DATABASE_URL=pooler.url, STINT_TEST_LEASE=1000)
        first = start_waiting(stint)
        assert postgres.value("select session_id from stint_lease") == 0
        stint.run(code=4)
        first.kill()
        stint.finish(first, -9)
        stint.write("go", "")
        stint.run()
    assert executions(postgres) == [(1, "FAILED"), (1, "COMPLETED")]


@pytest.mark.threads
@pytest.mark.parametrize("number, code", [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_signal_records_a_stop(stint, postgres, number, code):
    waiting_job(stint)
    launch = start_waiting(stint)
    launch.send_signal(number)
    assert stint.finish(launch, code).stdout == ""
    assert executions(postgres) == [(1, "STOPPED")] and steps(postgres) == [("hold", "STOPPED")]
    assert postgres.value("select EXIT_CODE from TASK_EXECUTION") == code


def test_stopping_written_by_another_tool_stops_the_job(stint, database):
    waiting_job(stint)
    launch = start_waiting(stint)
    database.run("update BATCH_JOB_EXECUTION set STATUS = 'STOPPING', VERSION = VERSION + 1")
    stint.finish(launch, 143)
    assert executions(database) == [(1, "STOPPED")]


def test_a_stop_ends_the_launch_although_the_database_hangs(stint, postgres):
    waiting_job(stint)
    launch = start_waiting(stint)
    session = postgres.value("select session_id from stint_lease")
    os.kill(session, signal.SIGSTOP)
    try:
        launch.terminate()
        assert "cut short" in stint.finish(launch, 143).stderr
    finally:
        os.kill(session, signal.SIGCONT)


def test_a_timeout_fails_the_job_and_its_listeners_still_run(stint, sqlite):
    waiting_job(stint, "timeout: 300ms")
    assert "timeout" in stint.run(code=1).stdout
    assert executions(sqlite) == [(1, "FAILED")]


def test_the_heartbeat_shows_the_counts_of_a_running_step(stint, postgres):
    postgres.run("create table items (id int)")
    stint.write("in.csv", numbers(range(4)))
    stint.step(
        """
        chunk: 2
        read: {csv: in.csv}
        write: {table: items}
        listeners: {after_chunk: [{log: committed}, {wait: go, poll: 20ms}]}
    """
    )
    launch = stint.start(env=QUICK)
    wait_for_log(launch, "committed")
    wait_until(lambda: steps(postgres, "STATUS, WRITE_COUNT") == [("step", "STARTED", 2)], "a heartbeat")
    stint.write("go", "")
    stint.finish(launch)
