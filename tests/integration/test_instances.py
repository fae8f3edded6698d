"""The same command is a retry or the next run: which it is taken for."""
import pytest
from support.recorded import at, executions, numbers, parameter, steps

MONDAY, RETRY, TUESDAY, WEDNESDAY = map(
    at, ["2024-03-04 02:00", "2024-03-04 02:10", "2024-03-05 02:00", "2024-03-06 02:00"]
)
DAY = "params: {day: {type: date}}"
INSERT, UPSERT = "{table: items}", "{table: items, mode: upsert, key: [id]}"


def load_job(stint, database, keys="enabled: true", write=INSERT, file="in.csv"):
    database.run(f"create table items (id int {'primary key' if write == UPSERT else ''})")
    stint.job(
        f"""
        jobs:
          load:
            {keys}
            steps:
              - name: load
                chunk: 2
                read:
                  csv: {file}
                  fields: {{id: int}}
                write: {write}
    """
    )


def loaded(database):
    return database.column("select id from items order by id")


def test_an_unfinished_instance_resumes_and_a_complete_one_runs_nothing(stint, database):
    load_job(stint, database, DAY)
    stint.write("in.csv", numbers([1, 2, "x", 4]))
    stint.run("run", "day=2024-03-04", code=3, env=MONDAY)
    stint.write("in.csv", numbers([1, 2, 3, 4]))
    stint.run("run", "day=2024-03-04", env=TUESDAY)
    assert "complete already" in stint.run("run", "day=2024-03-04").stderr
    (stint.folder / "in.csv").unlink()
    stint.run("run", "day=2024-03-04")
    stint.write("in.csv", numbers([5]))
    stint.run("run", "day=2024-03-05")
    assert loaded(database) == [1, 2, 3, 4, 5]
    assert executions(database) == [(1, "FAILED"), (1, "COMPLETED"), (2, "COMPLETED")]
    assert steps(database, "WRITE_COUNT, ROLLBACK_COUNT") == [("load", 2, 1), ("load", 2, 0), ("load", 1, 0)]


def test_consumed_input_that_has_changed_is_refused(stint, sqlite):
    load_job(stint, sqlite, DAY)
    stint.write("in.csv", numbers([1, 2, "x"]))
    stint.run("run", "day=2024-03-04", code=3)
    stint.write("in.csv", numbers([7, 2, 3]))
    stint.run("run", "day=2024-03-04", code=3)
    assert loaded(sqlite) == [1, 2]


def test_a_resume_minds_a_changed_file_of_a_completed_step_but_not_a_new_one(stint, sqlite):
    stint.job(
        """
        jobs:
          load:
            params: {day: {default: monday}}
            steps:
              - {name: load, read: {csv: in/*.csv}, write: {table: items, create: true}}
              - {name: check, assert: select count(*) > 0 from ready}
    """
    )
    sqlite.run("create table ready (id int)")
    stint.write("in/a.csv", numbers([1]))
    stint.run(code=3)
    sqlite.run("insert into ready values (1)")
    stint.write("in/a.csv", numbers([2]))
    assert "a.csv" in stint.run(code=3).stderr
    stint.write("in/a.csv", numbers([1]))
    stint.write("in/b.csv", numbers([3]))
    stint.run()
    assert "b.csv" in stint.run(code=3).stderr
    assert loaded(sqlite) == ["1"]


def test_new_input_for_a_complete_instance_needs_again_which_is_itself_retried(stint, sqlite):
    load_job(stint, sqlite, DAY)
    stint.write("in.csv", numbers([1, 2, 3]))
    stint.run("run", "day=2024-03-04")
    stint.write("in.csv", numbers([4]))
    refusal = stint.run("run", "day=2024-03-04", code=3).stderr
    assert all(part in refusal for part in ("in.csv", "every:", "--again", "3 rows"))
    for _ in range(2):
        stint.run("run", "day=2024-03-04", "--again", "late")
    assert loaded(sqlite) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "declared, env, code",
    [
        ("{default: eu}", {}, 3),
        ("{default: eu}", {"STINT_RUN_KEY": "k"}, 0),
        ("{type: date, default: 2024-03-04}", {}, 0),
    ],
)
def test_a_complete_instance_that_read_no_file_needs_a_date_or_a_run_key(stint, declared, env, code):
    stint.job(f"jobs: {{job: {{params: {{which: {declared}}}, steps: [{{name: say, print: hello}}]}}}}")
    assert stint.run(env=env).stdout == "hello\n"
    again = stint.run(code=code, env=env)
    assert again.stdout == "" and ("--again" in again.stderr) == (code == 3)


def test_without_identity_a_retry_resumes_and_the_next_run_gets_the_next_run_id(stint, postgres):
    load_job(stint, postgres)
    stint.write("in.csv", numbers([1, 2, "x"]))
    stint.run(code=3, env=MONDAY)
    stint.write("in.csv", numbers([1, 2, 3]))
    stint.run(env=RETRY)
    stint.write("in.csv", numbers([4]))
    stint.run(env=TUESDAY)
    assert loaded(postgres) == [1, 2, 3, 4]
    assert parameter(postgres, "run.id") == ["1", "1", "2"]


def test_a_stale_run_that_inserted_rows_waits_for_resume(stint, postgres):
    load_job(stint, postgres)
    stint.write("in.csv", numbers([1, 2, "x"]))
    stint.run(code=3, env=MONDAY)
    stint.write("in.csv", numbers([1, 2, 3]))
    refusal = stint.run(code=3, env=TUESDAY).stderr
    assert all(part in refusal for part in ("--resume", "stint abandon 1", "2 rows"))
    stint.run("run", "--resume", env=TUESDAY)
    assert loaded(postgres) == [1, 2, 3]


def test_the_checkpoint_and_not_the_step_row_says_whether_rows_were_inserted(stint, sqlite):
    load_job(stint, sqlite)
    stint.write("in.csv", numbers([1, 2, "x"]))
    stint.run(code=3, env=MONDAY)
    sqlite.run("update BATCH_STEP_EXECUTION set WRITE_COUNT = 0, COMMIT_COUNT = 0")
    assert "2 rows" in stint.run(code=3, env=TUESDAY).stderr


def test_a_retry_does_not_use_up_standard_input_to_judge_it(stint, sqlite):
    load_job(stint, sqlite, file='"-"')
    stint.run(code=3, input=numbers([1, 2, "x"]).encode())
    stint.run(input=numbers([1, 2, 3]).encode())
    assert loaded(sqlite) == [1, 2, 3]


def test_a_recent_run_whose_input_changed_waits_to_be_abandoned(stint, sqlite):
    load_job(stint, sqlite)
    stint.write("in.csv", numbers([1, 2, "x"]))
    stint.run(code=3)
    stint.write("in.csv", numbers([5, 6, 7]))
    assert "stint abandon" in stint.run(code=3).stderr
    sqlite.run("update BATCH_JOB_EXECUTION set STATUS = 'ABANDONED'")
    stint.run()
    assert loaded(sqlite) == [1, 2, 5, 6, 7] and parameter(sqlite, "run.id") == ["1", "2"]


@pytest.mark.parametrize("when, second", [(TUESDAY, [1, 2, 3]), (RETRY, [2, 1, 3])], ids=["stale", "changed"])
def test_a_run_that_is_harmless_to_repeat_is_superseded(stint, sqlite, when, second):
    load_job(stint, sqlite, write=UPSERT)
    stint.write("in.csv", numbers([1, 2, "x"]))
    stint.run(code=3, env=MONDAY)
    stint.write("in.csv", numbers(second))
    stint.run(env=when)
    assert loaded(sqlite) == [1, 2, 3]
    assert executions(sqlite) == [(1, "ABANDONED"), (2, "COMPLETED")]


def test_a_new_run_key_does_not_start_over_half_inserted_rows(stint, sqlite):
    load_job(stint, sqlite)
    stint.write("in.csv", numbers([1, 2, "x"]))
    stint.run(code=3, env={"STINT_RUN_KEY": "first"})
    stint.write("in.csv", numbers([1, 2, 3]))
    assert "--resume" in stint.run(code=3, env={"STINT_RUN_KEY": "second"}).stderr
    stint.run("run", "--again", "more", code=3)
    stint.run("run", "--resume", env={"STINT_RUN_KEY": "second"})
    stint.run(env={"STINT_RUN_KEY": "first"})
    assert loaded(sqlite) == [1, 2, 3]


def test_other_parameters_start_beside_an_unfinished_instance_only_for_other_input(stint, sqlite):
    load_job(stint, sqlite, "params: {file: {}, note: {default: a}}", file="${file}")
    stint.write("a.csv", numbers([1, 2, "x"]))
    stint.write("b.csv", numbers([5]))
    stint.run("run", "file=a.csv", code=3)
    assert "2 rows" in stint.run("run", "file=a.csv", "note=b", code=3).stderr
    stint.run("run", "file=b.csv")
    assert loaded(sqlite) == [1, 2, 5]


DAILY = """every: day
            params: {day: {type: date, default: {expr: "slot::date - 1"}}}"""


def test_earlier_slots_are_finished_first_and_none_is_lost(stint, postgres):
    load_job(stint, postgres, DAILY, file="${day}.csv")
    stint.write("2024-03-03.csv", numbers([1, 2, "x"]))
    stint.write("2024-03-04.csv", numbers([4]))
    stint.write("2024-03-05.csv", numbers([5]))
    stint.run(code=3, env=MONDAY)
    stint.run(code=3, env=TUESDAY)
    assert loaded(postgres) == [1, 2]
    stint.write("2024-03-03.csv", numbers([1, 2, 3]))
    stint.run(env=WEDNESDAY)
    stint.run(env=at("2024-03-06 23:00"))
    assert loaded(postgres) == [1, 2, 3, 4, 5]
    assert executions(postgres)[3:] == [(1, "COMPLETED"), (2, "COMPLETED"), (3, "COMPLETED")]
    assert parameter(postgres, "slot")[3:] == [f"2024-03-0{day}T00:00:00Z" for day in (4, 5, 6)]


@pytest.mark.parametrize("key, first", [("unfinished: supersede", "ABANDONED"), ("concurrent: true", "FAILED")])
def test_an_earlier_slot_is_superseded_or_finished_under_its_own_lease(stint, sqlite, key, first):
    load_job(stint, sqlite, f"{DAILY}\n            {key}", file="${day}.csv")
    stint.run(code=1, env=MONDAY)
    stint.write("2024-03-03.csv", numbers([3]))
    stint.write("2024-03-04.csv", numbers([4]))
    stint.run(env=TUESDAY)
    assert executions(sqlite)[0] == (1, first)
    assert loaded(sqlite) == ([4] if first == "ABANDONED" else [3, 4])


def test_a_platforms_retry_after_midnight_keeps_its_slot(stint, sqlite):
    load_job(stint, sqlite, DAILY, file="${day}.csv")
    stint.run(code=1, env={**at("2024-03-04 23:58"), "STINT_RUN_KEY": "uid"})
    stint.write("2024-03-03.csv", numbers([3]))
    for _ in range(2):
        stint.run(env={**at("2024-03-05 00:03"), "STINT_RUN_KEY": "uid"})
    assert executions(sqlite) == [(1, "FAILED"), (1, "COMPLETED")]


def test_the_scheduled_time_gives_the_slot_of_a_launch_that_is_late(stint, sqlite):
    stint.job('jobs: {job: {every: day, steps: [{name: say, print: "${slot:YYYY-MM-DD}"}]}}')
    assert stint.run(env={**TUESDAY, "STINT_SCHEDULED_FOR": "2024-03-04T23:59:00Z"}).stdout == "2024-03-04\n"


def test_now_stays_that_of_the_first_start(stint):
    stint.job(
        """
        jobs:
          job:
            params: {today: {type: date, default: {expr: current_date}, identifying: false}}
            steps: [{name: read, read: {csv: in.csv}, write: {csv: "${today}.csv"}}]
    """
    )
    stint.run(code=1, env=at("2024-03-04 23:58"))
    stint.write("in.csv", numbers([1]))
    stint.run(env=at("2024-03-05 00:03"))
    assert stint.read("2024-03-04.csv") == numbers([1])


def test_jobs_that_completed_in_an_unfinished_launch_are_not_repeated(stint, sqlite):
    stint.job(
        """
        jobs:
          first: {steps: [{name: say, print: first}]}
          second: {steps: [{name: copy, read: {csv: in.csv}, write: {csv: out.csv}}]}
    """
    )
    assert stint.run(code=1, env=MONDAY).stdout == "first\n"
    assert stint.run(code=1, env=RETRY).stdout == ""
    assert stint.run(code=1, env=TUESDAY).stdout == "first\n"
    stint.write("in.csv", numbers([1]))
    assert stint.run(env=TUESDAY).stdout == ""
    assert stint.run(env=TUESDAY).stdout == "first\n"


def test_a_job_that_is_not_restartable_is_refused(stint, sqlite):
    load_job(stint, sqlite, DAY + "\n            restartable: false")
    stint.run("run", "day=2024-03-04", code=1)
    stint.write("in.csv", numbers([1]))
    assert "restartable" in stint.run("run", "day=2024-03-04", code=3).stderr
    stint.run("run", "day=2024-03-04", "--again", "second")
    assert loaded(sqlite) == [1]


def test_a_step_starts_no_more_often_than_its_limit(stint, sqlite):
    stint.step("start_limit: 2\nread: {csv: in.csv}\nwrite: {csv: out.csv}")
    stint.run(code=1)
    stint.run(code=1)
    assert "start_limit" in stint.run(code=3).stderr
    assert len(steps(sqlite)) == 2


def test_a_mapped_exit_code_is_repeated_for_the_complete_instance(stint, sqlite):
    stint.job(
        """
        jobs:
          job:
            params: {day: {type: date, default: 2024-03-04}}
            exit_codes: {COMPLETED_WITH_SKIPS: 10}
            steps:
              - {name: load, read: {csv: in.csv, fields: {id: int}}, write: {csv: out.csv}, skip: {limit: 1}}
              - {name: say, log: done}
    """
    )
    stint.write("in.csv", numbers([1, "x"]))
    stint.run(code=10)
    stint.run(code=10)
    assert sqlite.rows("select STATUS, EXIT_CODE from BATCH_JOB_EXECUTION") == [("COMPLETED", "COMPLETED_WITH_SKIPS")]
    assert sqlite.column("select EXIT_CODE from TASK_EXECUTION") == [10, 10]


def test_a_complete_instance_refuses_other_data_on_standard_input(stint, sqlite):
    load_job(stint, sqlite, DAY, file='"-"')
    for data in numbers([1, 2]), numbers([1, 2]), "":
        stint.run("run", "day=2024-03-01", input=data.encode())
    assert "standard input has other data" in stint.run("run", "day=2024-03-01", input=b"id\n3\n", code=3).stderr
    stint.run("run", "day=2024-03-01", "--again", "more", input=b"id\n3\n")
    assert loaded(sqlite) == [1, 2, 3]


def test_a_retry_says_that_it_leaves_standard_input_unread(stint, sqlite):
    steps = "[{name: load, read: {csv: '-'}, write: {jsonl: out.jsonl}}, {name: check, assert: select false}]"
    stint.job(f"jobs: {{job: {{steps: {steps}}}}}")
    stint.run(input=b"id\n1\n", code=3)
    assert "step load has read standard input already" in stint.run(input=b"id\n2\n", code=3).stderr


def test_a_resumed_instance_names_a_file_that_came_too_late_for_it(stint, sqlite):
    load_job(stint, sqlite, DAY, file="in-*.csv")
    stint.write("in-1.csv", numbers([1, 2, "x"]))
    stint.run("run", "day=2024-03-01", code=3)
    stint.write("in-1.csv", numbers([1, 2, 3]))
    stint.write("in-2.csv", numbers([4]))
    assert "in-2.csv is new; step load keeps to" in stint.run("run", "day=2024-03-01").stderr
    assert loaded(sqlite) == [1, 2, 3]
