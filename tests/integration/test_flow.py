"""Transitions, steps of steps and listeners, and how each restarts."""
import json
import os
import pty

import pytest
from support.recorded import executions, numbers, steps

COPY = "read: {csv: in.csv, fields: {id: int}}, write: {csv: out.csv}"


def flow(stint, *lines, listeners="{}"):
    listed = "".join(f"      - {{{line}}}\n" for line in lines)
    stint.job(f"jobs:\n  job:\n    listeners: {listeners}\n    steps:\n{listed}")


def killed_after_step(stint, number):
    return stint.run(code=-9, env={"STINT_FAULT": f"step.worked:{number}:kill"})


@pytest.mark.parametrize("values, said", [([1], "last"), ([1, "x"], "skipped 1 last"), (["x", "x"], "FAILED")])
def test_the_exit_status_picks_the_next_step(stint, values, said):
    stint.write("in.csv", numbers(values))
    flow(
        stint,
        f'name: load, {COPY}, skip: {{limit: 1}}, next: {{"*": recover, "COMPLETED_WITH*": warn, COMPLETE?: last}}',
        'name: recover, print: "${steps.load.status}", next: end',
        'name: warn, print: "skipped ${steps.load.skipped}"',
        "name: last, print: last",
    )
    assert stint.run().stdout.split() == said.split()


def test_a_status_without_a_transition_fails_the_job(stint):
    flow(stint, "name: one, log: one, next: {FAILED: two}", "name: two, print: two")
    assert "COMPLETED" in stint.run(code=2).stderr


def test_a_restart_passes_over_finished_steps_and_keeps_their_values(stint, postgres):
    stint.write("in.csv", numbers([1, 2]))
    flow(
        stint,
        "name: always, print: always, allow_start_if_complete: true",
        'name: ask, sql: "select 42", into: answer',
        f"name: load, {COPY}",
        'name: say, print: "${answer} ${steps.load.written} ${steps.load.files}"',
    )
    before = killed_after_step(stint, 4).stdout
    assert before.startswith("always\n42 2 ") and "in.csv" in before
    assert stint.run().stdout == before
    assert [name for name, _ in steps(postgres)] == ["always", "ask", "load", "say", "always", "say"]


def test_a_failed_step_that_the_flow_has_left_is_passed_over(stint, sqlite):
    flow(stint, f"name: load, {COPY}, next: {{FAILED: recover}}", "name: recover, print: recovering")
    killed_after_step(stint, 2)
    stint.write("in.csv", numbers([1]))
    assert stint.run().stdout == "recovering\n"
    assert steps(sqlite, "STATUS, EXIT_CODE")[0] == ("load", "ABANDONED", "FAILED")


def test_a_failed_step_gets_another_try_if_the_flow_failed_the_job(stint):
    flow(stint, f"name: load, {COPY}, next: {{FAILED: alert, COMPLETED: end}}", "name: alert, print: alert, next: fail")
    failed = stint.run(code=1)
    assert failed.stdout == "alert\n" and "in.csv" in failed.stderr.splitlines()[-1]
    stint.write("in.csv", numbers([1]))
    stint.run()
    assert stint.read("out.csv") == numbers([1])


def test_a_stop_goes_on_at_the_step_that_it_names(stint, sqlite):
    flow(
        stint,
        "name: one, print: one, next: {FAILED: two, COMPLETED: {stop: three}}",
        "name: two, print: two",
        "name: three, print: three",
    )
    assert stint.run(code=143).stdout == "one\n"
    assert stint.run().stdout == "three\n"
    assert executions(sqlite) == [(1, "STOPPED"), (1, "COMPLETED")]


@pytest.mark.parametrize("kill_at", [3, 4])
def test_a_loop_resumes_in_the_round_in_which_it_was_killed(stint, sqlite, kill_at):
    sqlite.run("create table items (id int)")
    flow(
        stint,
        'name: add, sql: "insert into items values (1)"',
        'name: count, sql: "select count(*) from items", into: total, next: [{when: ":total < 3", to: add}, {to: end}]',
    )
    killed_after_step(stint, kill_at)
    stint.run()
    assert sqlite.value("select count(*) from items") == 3
    assert sqlite.value("select sum(WRITE_COUNT) from BATCH_STEP_EXECUTION where STEP_NAME = 'add'") == 3


@pytest.mark.threads
def test_parallel_steps_all_end_and_only_unfinished_ones_restart(stint, database):
    branches = ", ".join(
        f"{{name: {name}, chunk: 1, read: {{csv: {name}.csv}}, write: {{table: {name}, create: true}}}}"
        for name in "ab"
    )
    flow(stint, f"name: both, parallel: [{branches}]", 'name: say, print: "${steps.a.written} ${steps.both.written}"')
    stint.write("a.csv", numbers([1, 2]))
    assert "b.csv" in stint.run(code=1).stderr
    stint.write("b.csv", numbers([3, 4, 5]))
    stint.run(code=-9, env={"STINT_FAULT": "commit.after:1:kill"})
    assert stint.run().stdout == "2 5\n"
    assert [name for name, _ in steps(database)].count("a") == 1
    assert database.column("select id from b order by id") == ["3", "4", "5"]


@pytest.mark.parametrize("fault", ["commit.after:1", "job.recorded:1"])
def test_a_job_within_a_job_gets_its_parameters_and_runs_once(stint, postgres, fault):
    stint.write("in.csv", numbers([1, 2, 3]))
    stint.job(
        """
        jobs:
          outer:
            params: {file: {default: in.csv}}
            steps: [{name: call, job: inner}, {name: say, print: done}]
          inner:
            enabled: false
            params: {file: {identifying: false}}
            steps: [{name: load, chunk: 1, read: {csv: "${file}"}, write: {table: items, create: true}}]
    """
    )
    stint.run(code=-9, env={"STINT_FAULT": f"{fault}:kill"})
    assert stint.run().stdout == "done\n"
    assert stint.run().stdout == ""
    assert postgres.column("select id from items order by id") == ["1", "2", "3"]
    assert postgres.value("select count(*) from BATCH_JOB_EXECUTION where END_TIME is null") == 0
    stint.write("in.csv", numbers([4]))
    assert "3 rows" in stint.run(code=3).stderr


def test_listeners_run_in_order_with_the_runs_values(stint):
    stint.write("in.csv", numbers([1, "x", 3]))
    stint.job(
        """
        jobs:
          job:
            steps:
              - name: load
                chunk: 2
                read: {csv: in.csv, fields: {id: int}}
                write: {table: items, create: true}
                skip: {limit: 1}
                listeners:
                  before_step: [print: own]
                  after_chunk: [print: "chunk ${step.written}"]
                  on_skip: [print: "skip ${skip.line} ${skip.phase} ${skip.raw}"]
              - {name: check, assert: select 1 = 2}
            listeners:
              before_job: [{sql: select 7, into: seven}, print: "${job.status} ${seven}"]
              before_step: [print: "before ${step.name}"]
              after_step: [print: "after ${step.exit_status}"]
              after_job: [assert: select 1 = 3, print: "${job.status}"]
              on_failure: [print: "${job.error}"]
    """
    )
    *lines, error = stint.run(code=3).stdout.splitlines()
    assert sorted(lines[3:5]) == ["chunk 1", "skip 3 read x"]
    assert lines[:3] == ["STARTED 7", "before load", "own"]
    assert lines[5:] == ["chunk 2", "after COMPLETED_WITH_SKIPS", "before check", "after FAILED", "FAILED"]
    assert error.startswith("step check")


@pytest.mark.parametrize("event", ["before_job", "before_step"])
def test_a_listener_that_fails_beforehand_fails_the_job(stint, event):
    flow(stint, "name: say, print: hello", listeners=f"{{{event}: [assert: select 1 = 2]}}")
    failed = stint.run(code=3)
    assert failed.stdout == "" and event in failed.stderr


@pytest.mark.parametrize("needed", [True, False])
def test_a_vanished_file_is_made_again_only_for_a_step_that_needs_it(stint, needed):
    stint.write("in.csv", numbers([1]))
    second = "read: {csv: out.csv}, write: {table: items, create: true}" if needed else "log: done"
    flow(stint, f"name: make, {COPY}", f"name: use, {second}")
    stint.run(code=-9, env={"STINT_FAULT": "store.after_commit:2:kill"})
    (stint.folder / "out.csv").unlink()
    stint.run()
    assert (stint.folder / "out.csv").exists() == needed


def test_a_watermark_moves_when_the_job_completes_and_follows_what_the_query_selects(stint, database):
    database.run(
        "create table items (id int primary key, region text)", "insert into items values (1, 'us'), (2, 'eu')"
    )
    database.run("create table ready (id int)", "insert into ready values (1)")
    stint.job(
        """
        jobs:
          export:
            incrementer: run_id
            params: {region: {}}
            steps:
              - name: export
                read: {query: "select id from items where region = :region", since: id}
                write: {csv: "-", header: false}
              - {name: check, assert: select count(*) > 0 from ready}
    """
    )
    assert [stint.run("run", f"region={region}").stdout for region in ("eu", "us", "eu")] == ["2\n", "1\n", ""]
    database.run("insert into items values (3, 'eu')", "delete from ready")
    assert stint.run("run", "region=eu", code=3).stdout == "3\n"
    database.run(
        "update BATCH_JOB_EXECUTION set STATUS = 'ABANDONED' where STATUS = 'FAILED'", "insert into ready values (1)"
    )
    assert stint.run("run", "region=eu").stdout == "3\n"


def test_a_steps_summary_carries_its_counts(stint):
    stint.write("in.csv", numbers([1, "x", 3]))
    flow(stint, f'name: load, {COPY}, process: [filter: "id > 1"], skip: {{limit: 1}}')
    lines = map(json.loads, stint.run(env={"STINT_LOG_FORMAT": "json"}).stderr.splitlines())
    [summary] = [line for line in lines if "written" in line]
    assert [summary[key] for key in ("step", "read", "written", "filtered", "skipped")] == ["load", 2, 1, 1, 1]


def test_a_terminal_shows_a_bar(stint):
    for name in "abc":
        stint.write(f"{name}.csv", numbers([1]))
    step = "name: load, partition: {by: file, threads: 1}, read: {csv: '*.csv'}, write: {table: items, create: true}"
    flow(stint, step, listeners="{after_chunk: [exec: [sleep, '0.11']]}")
    screen, terminal = pty.openpty()
    stint.finish(stint.start(stderr=terminal))
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    assert all(part in shown for part in ("load [====", "/s", "left"))
