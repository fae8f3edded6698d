"""What a job file may say, and how its faults are reported."""
import pytest
from support.stint import ROOT

COPY = "read: {csv: in.csv, fields: {n: int}}\nwrite: {csv: out.csv}\n"


def test_the_department_example_prints_its_expected_lines(stint):
    folder = ROOT / "examples/department"
    assert stint.run("run", folder).stdout == (folder / "expected.txt").read_text()


def test_the_hello_example_greets_and_records_a_task(stint, sqlite):
    assert stint.run("run", ROOT / "examples/hello", "who=you").stdout == "Hello, you!\n"
    assert sqlite.rows("select task_name, exit_code from task_execution") == [("hello", 0)]


def test_the_messages_example_shares_a_step_and_lets_a_job_be_picked(stint):
    folder = ROOT / "examples/messages"
    assert stint.run("run", folder).stdout == "Message: Hello!\nMessage: Hello!\nMessage: World!\n"
    assert stint.run(env={"STINT_FILE": folder, "STINT_JOB": "myFooJob"}).stdout == "Message: Hello!\n"


@pytest.mark.parametrize(
    "keys, message",
    [
        ("prnt: x", 'stint.yml:5:9: unknown key "prnt"; did you mean "print"?'),
        ("print: x\nprint: y", '6:9: "print" is repeated'),
        ("print: x\nlog: y", "are two tasklets"),
        ("print: x\nchunk: 5", 'unknown key "chunk"'),
        ("print: ${job.nam}", 'did you mean "job.name"?'),
        ("print: ${record.id}", "there is no record"),
        ("print: ${skip.line}", 'unknown value "skip.line"'),
        ("print: ${slot}", 'unknown value "slot"'),
        ("print: x\nnext: ned", 'unknown step "ned"; did you mean "end"?'),
        ("print: x\nnext: {failed: end}", "in capitals"),
        ("print: x\nnext: [{when: step.written + 1, to: end}]", "a condition is needed"),
        ("use: nothing", 'unknown shared step "nothing"'),
        ("job: job", "would run itself"),
        ("sql: delete from t where d = '${job.name}'", "write :job.name"),
        ("read: {csv: a, feilds: [x]}\nwrite: {csv: b}", 'did you mean "fields"?'),
        ("read: {cvs: a}\nwrite: {csv: b}", 'unknown reader "cvs"; did you mean "csv"?'),
        ("read: {csv: a}", '"write:" is missing'),
        ("read: {csv: a, header: false, fields: [x, x]}\nwrite: {csv: b}", '"x" is listed twice'),
        (COPY + "chunk: many", "not a whole number"),
        (COPY + "skip: {limit: some}", "neither a number"),
        (COPY + "process: [{filter: n +}]", "7:28: filter:"),
        (COPY + "process: [{filter: n > :lest}]", 'unknown value "lest"'),
        (COPY + "expect: sum(n)", "takes conditions"),
        (COPY + "partition: {by: file}", "${partition.name}"),
        ("read: {csv: a}\nwrite: {table: t, mode: replace}\npartition: {by: file}", "would replace"),
        ("read: {csv: a, header: false, fields: [x]}\nwrite: {csv: b, when: y = 'a'}", '"y"'),
        # The traps of YAML.
        ("read: {csv: a, fields: {x: decimal(10,2)}}", 'in quotes, as in "decimal(10,2)"'),
        ("read: {csv: ${file}}", "put a value that holds ${...} in quotes"),
        (COPY + "process: [{set: {d: :day}}]", "put a value that holds :name in quotes"),
        (COPY + "process: [{set: {kind: 'refund'}}]", """write "'refund'" for the text"""),
        (COPY + 'process: [{set: {day: "2024-03-01"}}]', "YAML removes these quotes"),
        ("read:\n  csv: *.csv", "starts with * in quotes"),
        ("read:\n  csv: -\nwrite: {csv: b}", "value that is - in quotes"),
        ("read:\n  csv: a\n  comment: #\nwrite: {csv: b}", "starts with # in quotes"),
        ("print: Note: this", 'holds ": " in quotes'),
        ("print: 'a' || b", "other kind of quotes"),
        ('print:\xa0"Note: this"', "no-break space"),
        ("print: !important", "reads ! as a tag"),
        ('print: "C:\\data"', "backslash"),
    ],
)
def test_a_fault_is_refused_with_its_place_before_anything_runs(stint, keys, message):
    stint.step(keys)
    result = stint.run(code=2)
    assert message in result.stderr and "stint.yml:" in result.stderr
    assert [path.name for path in stint.folder.iterdir()] == ["stint.yml"]


def test_all_faults_are_shown_at_once_in_order_with_a_caret(stint):
    stint.job(
        """\
        jobs:
          a:
            timeout: soon
            steps:
              - {name: one, print: "${nobody}", next: end}
              - {name: two, print: x}
              - {name: two, print: x}
        """
    )
    lines = stint.run("validate", code=2).stderr.splitlines()
    assert lines[1:3] == ["    3 |     timeout: soon", "      |              ^"]
    assert [line.split(":")[1] for line in lines[::3]] == ["3", "5", "6", "7", "7"]
    assert "unreachable" in lines[6] and "already" in lines[12]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_runs(stint, encoding):
    text = "jobs:\n  a:\n    steps:\n      - name: s\n        print: |-\n          é\n          b\n"
    stint.write("stint.yml", text.replace("\n", "\r\n").encode(encoding))
    assert stint.run().stdout == "é\nb\n"


@pytest.mark.parametrize(
    "text, message",
    [
        ("jobs:\n  a:\n    description: caf\xe9 x\n".encode("latin-1"), "stint.yml:3:"),
        ("jobs:\n\ta: x\n", "spaces, not tabs"),
        ("jobs:\n\xa0\xa0a: x\n", "no-break space"),
        ("jobs:\n  a:\n    timeout:\xa02h\n    steps:\n", "above has a no-break space"),
        ("```yaml\njobs: {}\n```\n", "Markdown"),
        ("# nothing\n", "is empty"),
        ("jobs: {}\n---\njobs: {}\n", "one YAML document"),
        ("#" * (3 << 20), "at most 2 MiB"),
    ],
    ids=["latin-1", "tab", "no-break space", "no-break space above", "fence", "empty", "two documents", "large"],
)
def test_an_unreadable_file_is_named_for_what_it_is(stint, text, message):
    stint.write("stint.yml", text)
    assert message in stint.run(code=2).stderr


def test_a_folder_shares_steps_among_its_files_and_runs_them_by_name(stint):
    stint.write("jobs/2.yaml", "jobs: {second: {steps: [{use: say, print: two}]}}")
    stint.write(
        "jobs/1.yml",
        "x-off: &off {enabled: no}\nsteps: {say: {print: one}}\n"
        "jobs: {first: {steps: [{use: say}]}, idle: {<<: *off, steps: [{use: say}]}}",
    )
    assert stint.run().stdout == "one\ntwo\n"
    assert stint.run("--job", "idle").stdout == "one\n"
    assert 'did you mean "second"?' in stint.run("--job", "secnod", code=2).stderr


def test_the_most_specific_pattern_wins_whatever_the_order(stint):
    stint.job(
        """
        jobs:
          a:
            steps:
              - {name: one, log: x, next: {"*": any, "COMP*": some, COMPLETED: exact}}
              - {name: any, print: any, next: end}
              - {name: some, print: some, next: end}
              - {name: exact, print: exact}
        """
    )
    assert stint.run().stdout == "exact\n"


def test_only_what_the_selected_jobs_need_must_be_set(stint):
    stint.job(
        """
        connections:
          other: ${env.OTHER_URL}
        jobs:
          free: {steps: [{name: s, print: "${env.GREETING:-hi}"}]}
          bound: {steps: [{name: s, print: "${env.NEEDED}"}]}
          far: {steps: [{name: p, print: early}, {name: s, sql: select 1, connection: other}]}
        """
    )
    stint.run("validate")
    assert stint.run("--job", "free").stdout == "hi\n"
    assert "NEEDED is not set" in stint.run("--job", "bound", code=2).stderr
    refused = stint.run("--job", "far", code=2)
    assert "OTHER_URL is not set" in refused.stderr and not refused.stdout
    stint.run("--job", "far", env={"OTHER_URL": "sqlite:other.db"})


def test_a_value_of_a_type_that_only_the_run_knows_passes_the_check(stint):
    stint.write("in.csv", "n\n1\n9\n")
    stint.job(
        """
        jobs:
          a:
            steps:
              - {name: ask, sql: select 5, into: least}
              - name: copy
                read: {csv: in.csv, fields: {n: int}}
                process: [{filter: "n > :least + 1"}]
                write: {csv: "-"}
        """
    )
    assert stint.run().stdout == "n\n9\n"
