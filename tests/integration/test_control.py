"""stop, abandon and prune."""
import random

from support.databases import SqliteDatabase
from support.operating import LOAD, add_springs_run, brief, follow, kill, read, start_waiting
from support.recorded import at, executions, numbers, parameter

LONG_AGO = at("2020-01-01 10:00")
NUMBERED = LOAD.replace("params: {day: {type: date, default: 2024-03-01}}", "incrementer: run_id")


def prune(stint, *arguments):
    return stint.run("prune", "--older-than", "30d", *arguments).stdout


def count(database, table):
    return database.value(f"select count(*) from {table}")


def test_stop_ends_a_launch_which_can_then_be_continued(stint, database):
    process = start_waiting(stint)
    assert "stint stop 1" in stint.run("abandon", 1, code=4).stderr
    stint.run("stop", 1)
    stint.finish(process, code=143)
    assert "it is STOPPED" in stint.run("stop", 1).stdout
    stint.write("go", "")
    follow(stint, read(stint, "show", 1)["continue"])
    assert executions(database) == [(1, "STOPPED"), (1, "COMPLETED")]
    assert "is complete" in stint.run("abandon", 1, code=2).stderr


def test_abandon_closes_what_a_dead_launch_left(stint, database):
    kill(stint, start_waiting(stint))
    assert "is dead" in stint.run("stop", 1).stdout
    stint.run("abandon", 1)
    stint.run("abandon", 1)
    for table in ("BATCH_JOB_EXECUTION", "BATCH_STEP_EXECUTION", "TASK_EXECUTION"):
        assert count(database, f"{table} where END_TIME is null") == 0
    stint.write("go", "")
    stint.run()
    assert executions(database) == [(1, "ABANDONED"), (2, "COMPLETED")]


def test_abandon_tells_the_target_so_that_no_other_repository_resumes_it(stint, postgres):
    stint.env["STINT_REPOSITORY_URL"] = SqliteDatabase(stint.folder / "repository.db").url
    stint.job(NUMBERED)
    stint.write("in.csv", numbers([1, 2, "a", "b", "c"]))
    stint.run(code=3, env=LONG_AGO)
    assert "`stint abandon 1`" in stint.run(code=3).stderr
    stint.run("abandon", 1)
    assert postgres.column("select finished from stint_run") == [1]
    stint.write("in.csv", numbers([3]))
    stint.run()
    assert postgres.column("select id from items order by id") == [1, 2, 3]


def test_springs_execution_is_abandoned_only_after_a_stop(stint, database):
    stint.step("print: hi")
    stint.run()
    add_springs_run(database, 50, "STARTED")
    stint.run("abandon", 50, code=4)
    stint.run("stop", 50)
    theirs = "select STATUS, VERSION from BATCH_JOB_EXECUTION where JOB_EXECUTION_ID = 50"
    assert database.rows(theirs) == [("STOPPING", 3)]
    stint.run("abandon", 50)
    assert database.rows(theirs) == [("ABANDONED", 4)]


def test_prune_removes_old_runs_with_their_rejects_and_numbering_goes_on(stint, database):
    stint.job(NUMBERED)
    stint.run(code=1, env=LONG_AGO)
    stint.write("in.csv", numbers([1, "a"]))
    for _ in range(3):
        stint.run(env=LONG_AGO)
    stint.run("exec", "true", env=LONG_AGO)
    add_springs_run(database, 50, "COMPLETED")
    removed = "2 instances, 3 executions, 4 tasks and 3 rejects.\nKept 1 old instance"
    assert f"Would remove {removed}" in prune(stint, "--dry-run")
    assert count(database, "BATCH_JOB_EXECUTION") == 5 and count(database, "stint_reject") == 3
    assert f"Removed {removed}" in prune(stint)
    assert [run[0] for run in brief(stint)] == ["50", "4"]
    for table in ("stint_instance", "stint_step", "stint_run", "stint_checkpoint", "stint_lease", "TASK_EXECUTION"):
        assert count(database, table) == 1, table
    assert "were pruned" in stint.run("run", "run.id=2", code=3).stderr
    stint.run()
    stint.run()
    assert "Removed 1 instance," in prune(stint)
    assert parameter(database, "run.id") == ["4", "5"]
    assert len(read(stint, "rejects", 5)) == 1


def test_prune_keeps_what_a_resume_and_the_guard_against_repeats_need(stint, sqlite):
    stint.job(LOAD)
    stint.run(code=1, env=LONG_AGO)
    stint.write("in.csv", numbers([1, 2]))
    stint.run(env=LONG_AGO)
    stint.write("in.csv", numbers([3, "a", 4, "b", "c", 5]))
    stint.run("run", "day=2024-03-02", code=3, env=LONG_AGO)
    assert "Removed 0 instances, 1 execution, 1 task and 0 rejects" in prune(stint)
    assert "is complete, but" in stint.run(code=3).stderr
    stint.write("in.csv", numbers([3, "a", 4, "b", 6, 5]))
    stint.run("run", "day=2024-03-02")
    assert sqlite.column("select id from items order by id") == [1, 2, 3, 4, 5, 6]
    assert len(read(stint, "rejects", 4)) == 2


def test_prune_keeps_the_watermark_of_a_step_that_later_runs_passed_by(stint, database):
    database.run(
        "create table source (id int primary key)", "create table copy (id int)", "insert into source values (1)"
    )
    copying = "read: {table: source, since: id}\nwrite: {table: copy}"
    for step in (copying, copying, "print: hi", "print: hi"):
        stint.step(step)
        stint.run(env=LONG_AGO)
    prune(stint)
    assert parameter(database, "run.id") == ["2", "4"]
    database.run("insert into source values (2)")
    stint.step(copying)
    stint.run()
    assert database.column("select id from copy order by id") == [1, 2]


def test_prune_keeps_an_inner_job_while_its_caller_stays(stint, sqlite):
    stint.job(
        """
        jobs:
          outer: {params: {day: {type: date}}, steps: [{name: call, job: inner}]}
          every: {steps: [{name: call, job: inner}]}
          inner: {steps: [{name: greet, print: hi}]}
    """
    )
    for arguments in (["outer", "day=2024-03-01"], ["every"], ["every"]):
        stint.run("run", "--job", *arguments, env=LONG_AGO)
    assert "Would remove 2 instances" in prune(stint, "--dry-run")
    prune(stint)
    assert [run[0] for run in brief(stint)] == ["6", "5", "2", "1"]


def test_prune_goes_through_many_batches_and_heeds_the_job(stint, sqlite):
    stint.step("print: hi")
    stint.run()
    generator = random.Random(7)
    runs = [(number, generator.choice("ab"), generator.random() < 0.1) for number in range(2, 1300)]
    connection = sqlite.connect()
    connection.execute("begin")
    for number, job, failed in runs:
        connection.execute(f"insert into BATCH_JOB_INSTANCE values ({number}, 0, '{job}', '{number}')")
        connection.execute(
            "insert into BATCH_JOB_EXECUTION values (?1, 2, ?1, ?2, ?2, ?2, ?3, ?3, '', ?2)",
            (number, "2020-01-01 10:00:00", "FAILED" if failed else "COMPLETED"),
        )
        connection.execute(
            "insert into stint_instance values (?1, ?2, 'work', ?1, '', ?1, 0, '', ?3, ?1, 0, null)",
            (number, job, failed),
        )
    connection.execute("commit")
    connection.close()
    prune(stint, "--job", "a")
    last = max(number for number, job, failed in runs if job == "a" and not failed)
    kept = [1] + [number for number, job, failed in runs if job == "b" or failed or number == last]
    assert sqlite.column("select JOB_INSTANCE_ID from BATCH_JOB_INSTANCE order by 1") == kept
    assert [int(run[0]) for run in brief(stint, "history", "--limit", 10000)] == kept[::-1]
