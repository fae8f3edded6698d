"""The print, log and exec tasklets, the exec processor, and the examples in docs/extending.md."""
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.stint import ROOT

GUIDE = (ROOT / "docs/extending.md").read_text()


def example(language, index=0):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.S)[index]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_gone(process):
    try:
        return ") Z " in Path(f"/proc/{process}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_arguments_stay_text_and_output_reaches_later_steps(stint):
    stint.job(
        """
        jobs:
          job:
            params: {text: {default: "a; echo $HOME"}}
            steps:
              - {name: a, exec: [echo, "${text}"], into: said}
              - {name: b, print: "<${said}>"}
              - {name: c, log: careful, level: warn}
              - {name: d, exec: [sh, -c, "echo direct; exit 4"], success: [0, 4]}
        """
    )
    result = stint.run()
    assert result.stdout == "<a; echo $HOME>\ndirect\n" and re.search("warn .*careful", result.stderr)


def test_a_program_gets_default_signals_and_no_database(stint, sqlite):
    stint.step("exec: [cat, /proc/self/status, /proc/self/environ]\nenv: {ADDED: '1'}")
    output = stint.run(env={"KEPT": "2", "STINT_CONNECTION_X": "sqlite:x.db"}).stdout
    # Signals 32 and 33 are the C library's own.
    assert re.search(r"SigBlk:\s0+\nSigIgn:\s0{7}[01][08]0{7}\n", output)
    assert "ADDED=1" in output and "KEPT=2" in output
    assert "sqlite:" not in output


@pytest.mark.parametrize(
    "step, code, message",
    [
        ("exec: [sh, -c, 'seq 5000 >&2; exit 7']", 1, "exited with code 7; its last lines on stderr"),
        ("exec: [sh, -c, 'kill -9 $$']", 1, "signal 9"),
        ("exec: [sleep, '60']\ntimeout: 100ms", 1, "timeout"),
        ("exec: [absent.sh]", 1, "./absent.sh"),
        ("exec: [./stint.yml]", 1, "chmod"),
        ("exec: ls -l", 2, "uses no shell"),
    ],
)
def test_a_program_that_fails_fails_the_step(stint, step, code, message):
    stint.step(step)
    assert message in stint.run(code=code).stderr


@pytest.mark.parametrize("number, code", [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_program_that_ignores_signals_still_ends_with_the_launch(stint, number, code):
    stint.step("""exec: [sh, -c, 'trap "" TERM; echo $$ > next; mv next pid; exec sleep 60']""")
    launch = stint.start()
    wait_until((stint.folder / "pid").exists)
    launch.send_signal(number)
    stint.finish(launch, code)
    wait_until(lambda: is_gone(int(stint.read("pid"))))


def through(stint, script, options="", data="id,price\n1,1.10\n2,2.20\n", code=0):
    stint.write("in.csv", data)
    stint.write("script.py", "import json, sys\n" + script)
    stint.step(
        f"""
        read: {{csv: in.csv, fields: {{id: int, price: decimal}}}}
        process: [{{exec: [{sys.executable}, script.py], {options}}}]
        write: {{csv: out.csv}}
        """
    )
    result = stint.run(code=code)
    return result.stderr if code else stint.read("out.csv")


def test_records_come_back_unchanged_through_full_pipes(stint):
    data = "id,price,text\n" + "".join(f'{n},12345678901234567890.10,"é\n""{"x" * 900}"\n' for n in range(3000))
    assert through(stint, "for line in sys.stdin: sys.stdout.write(line)", data=data) == data


@pytest.mark.parametrize("absent, line", [("keep", "1,1.10,7"), ("clear", ",,7")])
def test_an_answer_may_hold_only_the_changes(stint, absent, line):
    output = through(stint, "for _ in sys.stdin: print('{\"n\": 7}')", f"fields: {{n: int}}, if_absent: {absent}")
    assert output.splitlines()[1] == line


@pytest.mark.parametrize(
    "script, options, code, message",
    [
        ("print(input()); raise ValueError('boom')", "", 1, "stderr:.*ValueError: boom"),
        ("for line in sys.stdin: sys.stdout.write(line)\nsys.exit(4)", "", 1, "code 4 after its last answer"),
        ("for _ in sys.stdin: print('hello')", "", 1, 'answered "hello"'),
        ("for _ in sys.stdin: print('{\"id\": 1}')", "", 1, 'without the field "price"'),
        ("for _ in sys.stdin: print('{\"new\": 1}')", "", 1, "under fields:"),
        ("sys.stdout.write((input() + '\\n') * 3); sys.stdin.read()", "", 1, "more lines"),
        ("sys.stdout.write(sys.stdin.read())", "timeout: 1s", 1, "buffers its output"),
        ("import time; time.sleep(60)", "timeout: 100ms", 1, "gave no answer"),
        ('for _ in sys.stdin: print(\'{"id": "x", "price": 1}\')', "", 3, 'in.csv:2: field "id"'),
    ],
)
def test_a_program_that_breaks_the_protocol_writes_nothing(stint, script, options, code, message):
    assert re.search(message, through(stint, script, options, code=code), re.S)
    assert not (stint.folder / "out.csv").exists()


def test_a_load_resumes_after_its_program_dies(stint, sqlite):
    stint.write("in.csv", "id\n" + "".join(f"{n}\n" for n in range(10, 60)))
    stint.step("chunk: 5\nread: {csv: in.csv}\nprocess: [{exec: [sh, script]}]\nwrite: {table: t, create: true}")
    stint.write("script", "exec sed -u 32q")
    stint.run(code=1)
    stint.write("script", "exec cat")
    stint.run()
    assert sqlite.column("select id from t") == [str(n) for n in range(10, 60)]


def test_the_guides_script_changes_filters_and_rejects(stint):
    stint.job(example("yaml", 1))
    stint.write("score.py", example("python"))
    stint.write("people.csv", "name,age\nAnn,30\nBo,\nCy,-1\nDi,9\n")
    assert "1 filtered, 1 skipped" in stint.run().stderr
    assert stint.read("scored.csv") == "name,age,band\nAnn,30,adult\nDi,9,minor\n"


def test_the_guides_component_builds_and_runs(stint, monkeypatch):
    component, binary = stint.write("mask.c", example("c")), stint.folder / "extended"
    listed = (ROOT / "tasks/registry.c").read_text().replace("X(set_processor)", "X(set_processor) X(mask_processor)")
    registry = stint.write("registry.c", listed)
    rule = (
        f"extended: ; $(CC) $(STANDARD) $(WARNINGS) $(TEST_FLAGS) $(LDFLAGS) {component} {registry} "
        f"$(filter-out %/tasks/registry.o,$(call objects,test)) $(LIBRARIES) -o {binary}"
    )
    subprocess.run(["make", "-s", "--eval", rule, "extended"], cwd=ROOT, check=True)
    monkeypatch.setattr("support.stint.BINARY", binary)
    stint.write("in.csv", "card\n1234567890\n")
    stint.step("read: {csv: in.csv}\nprocess: [mask: card]\nwrite: {csv: '-'}")
    assert stint.run().stdout == "card\n******7890\n"
