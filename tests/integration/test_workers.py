"""Remote partitions and remote chunking, between real processes."""
import json
import signal

import pytest
from support.api import reply
from support.databases import PostgresDatabase
from support.servers import wait_until
from support.workers import Gate, Launches, SharedLoad

SPLITS = ["file", "size", "id", "chunk"]


@pytest.fixture
def launches(stint):
    with Launches(stint) as started:
        yield started


@pytest.fixture
def gate():
    with Gate() as api:
        yield api


def start_held_leader(stint, launches, gate):
    """The leader waits at the gate with its first part. Everyone else passes."""
    gate.put_before_writer(stint)
    leader = launches.start("run")
    gate.await_launches(1)
    gate.answer = lambda request: reply({})
    return leader


def test_a_leader_needs_no_worker(stint, launches, postgres):
    load = SharedLoad(stint, postgres, "file", more=", workers: 2")
    assert "neither Kubernetes nor Cloud Foundry" in stint.run().stderr
    load.check()


@pytest.mark.parametrize("by", SPLITS)
def test_early_and_late_workers_share_the_step(stint, launches, server_database, gate, by):
    load = SharedLoad(stint, server_database, by)
    gate.put_before_writer(stint)
    early = launches.start("worker")
    wait_until(lambda: "waiting for work" in early.log(), "the early worker")
    leader = launches.start("run")
    gate.await_launches(2)
    late = launches.start("run", JOB_COMPLETION_INDEX=1)
    gate.await_launches(3)
    gate.opened.set()
    launches.finish(leader)
    for worker in early, late:
        assert " 0 parts completed" not in launches.finish(worker)
    load.check()
    assert len({request.path for request in gate.requests}) == len(gate.requests)
    assert "the job is complete" in stint.run("worker").stderr


@pytest.mark.parametrize("by, point", [("size", "commit.after:1"), ("chunk", "remote.worked:1")])
def test_the_part_of_a_dead_worker_is_taken_over(stint, launches, server_database, gate, by, point):
    load = SharedLoad(stint, server_database, by)
    leader = start_held_leader(stint, launches, gate)
    launches.finish(launches.start("worker", STINT_FAULT=f"{point}:kill"), -signal.SIGKILL)
    gate.opened.set()
    assert "no sign of life" in launches.finish(leader)
    load.check()
    assert len({request.path for request in gate.requests}) == len(gate.requests)


@pytest.mark.parametrize(
    "by, point", [("file", "commit.before:1"), ("id", "commit.after:1"), ("chunk", "remote.taken:1")]
)
def test_a_worker_that_wakes_after_the_job_changes_nothing(stint, launches, server_database, gate, by, point):
    load = SharedLoad(stint, server_database, by, records=60, parts=3)
    leader = start_held_leader(stint, launches, gate)
    sleeper = launches.frozen("worker", at=point)
    gate.opened.set()
    assert f"process {sleeper.pid} on" in launches.finish(leader)
    launches.finish(sleeper)
    load.check()


def test_a_frozen_worker_is_fenced_in_a_target_apart_from_the_repository(stint, launches, postgres, gate):
    repository = PostgresDatabase(postgres.server)
    stint.env["STINT_REPOSITORY_URL"] = repository.url
    load = SharedLoad(stint, postgres, "chunk")
    leader = start_held_leader(stint, launches, gate)
    sleeper = launches.frozen("worker", at="commit.before:1")
    gate.opened.set()
    launches.finish(leader)
    launches.finish(sleeper)
    load.check(repository)
    repository.drop()


@pytest.mark.parametrize("by", ["file", "chunk"])
def test_workers_outlast_their_leader(stint, launches, server_database, gate, by):
    load = SharedLoad(stint, server_database, by)
    gate.put_before_writer(stint)
    leader, worker = launches.start("run"), launches.start("worker")
    gate.await_launches(2)
    leader.kill()
    leader.wait()
    gate.opened.set()
    stint.run()
    launches.finish(worker)
    load.check()


@pytest.mark.parametrize("how", ["signal", "command"])
@pytest.mark.parametrize("by", ["file", "chunk"])
def test_a_stop_reaches_every_worker(stint, launches, postgres, gate, by, how):
    load = SharedLoad(stint, postgres, by)
    gate.put_before_writer(stint)
    everyone = [launches.start(command) for command in ("run", "worker", "worker")]
    gate.await_launches(3)
    if how == "signal":
        everyone[0].terminate()
    else:
        stint.run("stop", 1)
    for launch in everyone:
        launches.finish(launch, 143)
    gate.opened.set()
    stint.run()
    load.check()


def test_a_worker_that_is_stopped_hands_its_part_back(stint, launches, postgres, gate):
    load = SharedLoad(stint, postgres, "file")
    gate.put_before_writer(stint)
    leader, worker = launches.start("run"), launches.start("worker")
    gate.await_launches(2)
    worker.send_signal(signal.SIGTERM)
    launches.finish(worker, 143)
    gate.opened.set()
    assert "no sign of life" not in launches.finish(leader)
    load.check()


def test_status_and_report_name_the_holders(stint, launches, server_database, gate):
    SharedLoad(stint, server_database, "file")
    gate.put_before_writer(stint)
    everyone = [launches.start("run"), launches.start("worker")]
    gate.await_launches(2)
    for shown in stint.run("status").stdout, stint.run("report").stdout:
        assert all(str(launch.pid) in shown for launch in everyone)


def test_a_worker_that_does_not_fit_takes_nothing(stint, launches, server_database, gate):
    load = SharedLoad(stint, server_database, "file")
    gate.put_before_writer(stint)
    leader = launches.start("run")
    gate.await_launches(1)
    stint.write("other.yml", stint.read("stint.yml").replace("amount > 0", "amount > 1"))
    assert "differs from the leader's" in stint.run("worker", "other.yml", code=2).stderr
    (stint.folder / "in").rename(stint.folder / "away")
    assert "cannot reach the input" in launches.finish(launches.start("worker"), 1)
    (stint.folder / "away").rename(stint.folder / "in")
    assert server_database.value("select count(*) from stint_claim where ticket is not null") == 1
    gate.opened.set()
    launches.finish(leader)
    load.check()


def test_a_worker_that_lacks_one_file_hands_it_back(stint, launches, postgres, gate):
    load = SharedLoad(stint, postgres, "file")
    leader = start_held_leader(stint, launches, gate)
    (stint.folder / "in/3.csv").rename(stint.folder / "away")
    assert "3.csv is missing" in launches.finish(launches.start("worker"), 1)
    (stint.folder / "away").rename(stint.folder / "in/3.csv")
    gate.opened.set()
    launches.finish(leader)
    load.check()


@pytest.mark.parametrize("shared", [True, False])
def test_a_file_on_the_disk_of_a_worker_s_pod_fails_the_step(stint, launches, postgres, gate, shared):
    for name in "ab":
        stint.write(f"in/{name}.csv", "id\n1\n")
    stint.step(
        f"""
        partition: {{by: file, remote: true}}
        read: {{csv: in/*.csv}}
        process: [{{http: '{gate.url}'}}]
        write: {{csv: 'out/${{partition.index}}.csv'}}
        """
    )
    stint.env["KUBERNETES_SERVICE_HOST"] = "127.0.0.1"
    leader = launches.start("run")
    gate.await_launches(1)
    gate.answer = lambda request: reply({})
    worker = launches.frozen("worker", at="remote.worked:1")
    if not shared:
        (stint.folder / "out/1.csv").unlink()
    gate.opened.set()
    launches.finish(worker, 0 if shared else 1)
    assert ("whose disk ends with it" in launches.finish(leader, 0 if shared else 2)) != shared


def test_a_worker_leaves_the_instance_of_other_parameters_alone(stint, launches, postgres, gate):
    SharedLoad(stint, postgres, "file")
    gate.put_before_writer(stint)
    stranger = launches.start("worker", "--wait", "1s", STINT_RUN_KEY="another")
    leader = launches.start("run")
    launches.start("worker")
    gate.await_launches(2)
    gate.opened.set()
    launches.finish(leader)
    log = launches.finish(stranger, 1)
    assert "no launch is running this job" in log and "working for" not in log


@pytest.mark.parametrize("command", ["run", "worker"])
def test_sqlite_cannot_be_shared(stint, sqlite, command):
    SharedLoad(stint, sqlite, "file")
    assert "needs a PostgreSQL or MySQL repository" in stint.run(command, code=2).stderr


def test_sqlite_is_refused_before_any_step_of_a_job_that_runs_a_remote_one(stint, sqlite):
    SharedLoad(stint, sqlite, "file")
    stint.write(
        "stint.yml", stint.read("stint.yml") + "  outer: {steps: [{name: a, print: begun}, {name: b, job: job}]}"
    )
    result = stint.run("run", "--job", "outer", code=2)
    assert "needs a PostgreSQL or MySQL repository" in result.stderr and not result.stdout


@pytest.mark.parametrize("by", ["file", "chunk"])
def test_the_skip_limit_counts_over_all_workers(stint, launches, server_database, gate, by):
    load = SharedLoad(stint, server_database, by, limit=7)
    gate.put_before_writer(stint)
    leader = launches.start("run")
    launches.start("worker")
    gate.await_launches(2)
    gate.opened.set()
    assert "limit" in launches.finish(leader, 3)
    assert "limit" in stint.run(code=3).stderr
    stint.write("stint.yml", stint.read("stint.yml").replace("limit: 7", "limit: 100"))
    stint.run()
    load.check()


def test_a_failure_under_an_earlier_execution_does_not_fail_the_next(stint, launches, server_database, gate):
    load = SharedLoad(stint, server_database, "file", limit=0, parts=2)
    first = start_held_leader(stint, launches, gate)
    worker = launches.frozen("worker", at="remote.worked:1", STINT_TEST_LEASE=200000)
    first.kill()
    first.wait()
    stint.write("stint.yml", stint.read("stint.yml").replace("limit: 0", "limit: 100"))
    second = launches.start("run")
    reopened = "select count(*) from stint_offer where job_execution_id = 2 and is_open = 1"
    wait_until(lambda: server_database.value(reopened), "the second execution")
    worker.send_signal(signal.SIGCONT)
    launches.finish(second)
    load.check()


def test_a_chunk_keeps_every_type_and_its_lines(stint, launches, postgres):
    columns = "a decimal(30,10), b float8, c timestamptz, d date, e boolean, f uuid, g text, h time, i jsonb"
    postgres.run(f"create table alone ({columns})", "create table shared (like alone)")
    stint.write(
        "in.csv",
        "a,b,c,d,e,f,g,h,i\n"
        "12345678901234567890.0123456789,0.1,2024-03-01 01:02:03.000004+05,01/03/2024,Yes,"
        'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,"é ""\\\n",23:59:59.5,"{""n"": 12345678901234567890}"\n'
        ',,,,,,"",,\n1,NaN,,,,,,,\nwrong,,,,,,,,\n',
    )
    read = "read: {csv: in.csv, fields: {b: double, d: {type: date, format: DD/MM/YYYY}}}"
    for table, partition in ("alone", ""), ("shared", "partition: {by: chunk, remote: true}"):
        stint.step(
            f"{read}\nchunk: 2\nwrite: {{table: {table}}}\nskip: {{limit: 1, rejects: {table}.jsonl}}\n{partition}"
        )
        stint.run(env={"STINT_RUN_KEY": table})
        assert json.loads(stint.read(f"{table}.jsonl"))["line"] == 6
    alone, shared = (postgres.column(f"select t::text from {table} t order by 1") for table in ("alone", "shared"))
    assert shared == alone and len(alone) == 3


def test_secrets_reach_workers_but_not_the_repository(stint, launches, postgres, gate):
    stint.write("a.csv", "id\n1\n")
    stint.write("b.csv", "id\n2\n")
    stint.job(
        f"""
        jobs:
          job:
            params: {{token: {{secret: true}}}}
            steps:
              - {{name: before, sql: "select 'eu' as region", into: region}}
              - name: step
                partition: {{by: file, remote: true}}
                read: {{csv: "*.csv"}}
                write:
                  http: {gate.url}/${{region}}
                  auth: {{token: "${{token}}"}}
        """
    )
    everyone = [launches.start("run", "token=sesame-one"), launches.start("worker", STINT_PARAM_TOKEN="sesame-two")]
    gate.await_launches(2)
    assert {(r.path, r.headers["Authorization"]) for r in gate.requests} == {
        ("/eu", "Bearer sesame-one"),
        ("/eu", "Bearer sesame-two"),
    }
    tables = postgres.column("select tablename from pg_tables where schemaname = 'public'")
    assert "stint_offer" in tables
    assert "sesame" not in str([postgres.rows(f"select t::text from {table} t") for table in tables])
    gate.opened.set()
    assert not any("sesame" in launches.finish(launch) for launch in everyone)
