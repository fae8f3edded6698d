"""Parameters, flags, variables and Spring's conventions."""
import json

import pytest

JOB = """
    jobs:
      show:
        params:
          start_day: {type: date}
          next: {type: date, default: {expr: "start_day + 1"}}
          n: {type: int, default: 1, identifying: false}
          token: {secret: true, default: ""}
        steps:
          - name: s
            print: ${start_day} ${next} ${n}
          - name: t
            log: token ${token}
    """


def test_an_argument_beats_its_variable_which_beats_the_json_and_the_default(stint):
    stint.job(JOB)
    env = {"STINT_PARAMS": '{"start_day": "2024-01-01", "n": 2}', "STINT_PARAM_START_DAY": "2024-02-28"}
    assert stint.run(env=env).stdout == "2024-02-28 2024-02-29 2\n"
    assert stint.run("start_day=2024-12-31", env=env).stdout == "2024-12-31 2025-01-01 2\n"


@pytest.mark.parametrize(
    "arguments, env, message",
    [
        ([], {}, "give it as start_day=VALUE or set STINT_PARAM_START_DAY"),
        (["start_day=2024-02-30"], {}, 'parameter "start_day" (argument)'),
        (["start_day="], {}, "it is empty"),
        (["start_dya=2024-01-01"], {}, 'did you mean "start_day"?'),
        (["n=1", "n=2"], {}, "given twice"),
        ([], {"STINT_PARAM_TOKN": "x"}, 'did you mean "token"?'),
        ([], {"STINT_PARAMS": "[1]"}, "not a JSON object"),
        ([], {"STINT_PARAMS": '{"n": 0.12345678901234567}'}, "would lose digits"),
        ([], {"STINT_THREADS": "0"}, "STINT_THREADS: 0 is too small"),
        ([], {"STINT_LOG_LEVEL": "inf"}, 'did you mean "info"?'),
        ([], {"CF_INSTANCE_INDEX": "0"}, "cf run-task"),
        (["--agian", "x"], {}, "did you mean --again?"),
        (["--job"], {}, "needs a value"),
        (["valdate"], {}, 'did you mean "validate"?'),
        (["run", "missing.yml"], {}, "cannot read the job file missing.yml"),
        (["--spring.batch.jdbc.table-prefix=a;b"], {}, "only letters"),
    ],
)
def test_bad_usage_is_exit_2(stint, arguments, env, message):
    stint.job(JOB)
    assert message in stint.run(*arguments, env=env, code=2).stderr


def test_a_secret_reaches_neither_log_nor_repository(stint, sqlite):
    stint.job(JOB)
    result = stint.run(
        "start_day=2024-01-01",
        "token=hunter2-hunter2",
        "--spring.datasource.password=swordfish",
        "--log-level",
        "debug",
    )
    assert "token ***" in result.stderr and "hunter2" not in result.stderr
    assert sqlite.column("select task_param from task_execution_params order by 1") == [
        "--log-level=debug",
        "start_day=2024-01-01",
    ]
    assert not any(b"hunter2" in path.read_bytes() for path in stint.folder.glob("test.db*"))


def test_a_line_with_a_password_is_not_shown_under_its_fault(stint):
    stint.job("connections:\n  a: postgres://u:swordfish@h/db: x\n")
    assert "swordfish" not in stint.run(code=2).stderr


def test_a_path_starts_at_the_working_directory_and_its_default_at_the_job_file(stint):
    stint.write(
        "app/stint.yml",
        """
        jobs:
          a:
            params: {input: {type: path, default: in.csv}}
            steps: [{name: s, read: {csv: "${input}"}, write: {csv: "-"}}]
        """,
    )
    stint.write("app/in.csv", "x\nbeside\n")
    stint.write("in.csv", "x\nhere\n")
    assert stint.run("run", "app").stdout == "x\nbeside\n"
    assert stint.run("run", "app", "input=in.csv").stdout == "x\nhere\n"
    assert stint.run("run", "app", "input=./in.csv").stdout == ""


def test_a_later_job_with_a_bad_value_stops_the_launch_before_the_first(stint):
    stint.job(
        """
        jobs:
          first: {steps: [{name: s, print: ran}]}
          second:
            params: {n: {type: int}}
            steps: [{name: s, chunk: "${n}", read: {csv: a}, write: {csv: b}}]
        """
    )
    stint.run("validate")
    result = stint.run("n=0", code=2)
    assert "chunk: 0 is too small" in result.stderr and not result.stdout
    assert 'unknown parameter "n"' in stint.run("--job", "first", "n=1", code=2).stderr


def test_a_job_step_passes_its_own_values_and_then_the_outer_jobs(stint):
    stint.job(
        """
        jobs:
          outer:
            params: {a: {default: A}}
            steps: [{name: s, job: inner, params: {b: "${a}${a}"}}]
          inner:
            enabled: false
            params: {a: text, b: text, c: text}
            steps: [{name: s, print: "${a} ${b} ${c}"}]
        """
    )
    assert '"c" is missing' in stint.run(code=2).stderr
    assert stint.run("c=C").stdout == "A AA C\n"


def test_problems_are_json_lines_in_a_json_log(stint):
    stint.step("prnt: x")
    [line] = stint.run("--log-format=json", code=2).stderr.splitlines()
    assert json.loads(line)["message"].startswith("stint.yml:5:9: unknown key")


def test_springs_parameter_syntax_is_understood(stint, sqlite):
    stint.job(JOB)
    assert stint.run("start_day=2024-01-01,java.time.LocalDate,false", "n=3,java.lang.Long,true").stdout.endswith(
        " 3\n"
    )
    assert sqlite.rows("select parameter_name, identifying from batch_job_execution_params order by 1") == [
        ("n", "Y"),
        ("next", "Y"),
        ("start_day", "N"),
    ]


def test_a_comma_is_data_unless_a_java_class_follows(stint):
    stint.job("jobs: {a: {params: {x: text}, steps: [{name: s, print: '${x}'}]}}")
    assert stint.run("x=c,java.txt,true").stdout == "c,java.txt,true\n"


@pytest.mark.parametrize("style", ["arguments", "json", "variables"])
def test_data_flow_launches_it_in_each_style(stint, postgres, style):
    stint.job("jobs: {a: {steps: [{name: s, print: A}]}, b: {steps: [{name: s, print: B}]}}")
    del stint.env["STINT_DATABASE_URL"]
    login, _, address = postgres.url.split("//")[1].rpartition("@")
    user, _, password = login.partition(":")
    properties = {
        "spring.datasource.url": f"jdbc:postgresql://{address}",
        "spring.datasource.username": user,
        "spring.datasource.password": password,
        "spring.cloud.task.name": "flow",
        "spring.cloud.task.tablePrefix": "BOOT3_TASK_",
        "spring.batch.jdbc.table-prefix": "BOOT3_BATCH_",
        "spring.batch.job.name": "b",
        "spring.cloud.task.parent-execution-id": "9",
    }
    arguments = [f"--{name}={value}" for name, value in properties.items()] if style == "arguments" else []
    env = {
        "arguments": {},
        "json": {"SPRING_APPLICATION_JSON": json.dumps(properties)},
        "variables": {name.upper().replace(".", "_"): value for name, value in properties.items()},
    }[style]
    stint.run(*arguments, "--spring.batch.job.enabled=false", env=env)
    assert postgres.value("select count(*) from boot3_batch_job_execution") == 0
    postgres.run("insert into boot3_task_execution (task_execution_id) values (77)")
    assert stint.run(*arguments, "--spring.cloud.task.executionid=77", "--app.x.other=1", env=env).stdout == "B\n"
    assert postgres.rows(
        "select task_name, exit_code, parent_execution_id from boot3_task_execution " "where task_execution_id = 77"
    ) == [("flow", 0, 9)]


def test_data_flows_restart_may_hand_back_what_stint_added(stint, sqlite):
    stint.step("assert: select count(*) > 0 from ready")
    sqlite.run("create table ready (x int)")
    stint.run(env={"STINT_RUN_KEY": "k"}, code=3)
    sqlite.run("insert into ready values (1)")
    stint.run("run.key=k,java.lang.String")
    assert sqlite.value("select count(*) from batch_job_instance") == 1


def test_version_and_help_need_no_job_file(stint):
    assert stint.run("--version").stdout == "stint 0.1.0\n"
    assert "  validate " in stint.run("--help").stdout
    assert "--again LABEL" in stint.run("run", "--help").stdout


def test_springs_list_of_job_names_and_external_id_are_taken(stint, sqlite):
    stint.job(
        "jobs: {a: {steps: [{name: s, print: A}]}, b: {steps: [{name: s, print: B}]}, c: {steps: [{name: s, print: C}]}}"
    )
    assert (
        stint.run("--spring.batch.job.names=a,c", "--spring.cloud.task.external-execution-id=pod-1").stdout == "A\nC\n"
    )
    assert sqlite.value("select external_execution_id from task_execution") == "pod-1"
