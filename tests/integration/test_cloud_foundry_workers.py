"""`workers: N` against a stand-in for Cloud Foundry's API."""
import json
from types import SimpleNamespace

import pytest
from support.api import reply
from support.cloud_foundry import CLIENT, CloudFoundry
from support.workers import Gate, Launches, SharedLoad

CREDENTIALS = {f"STINT_CF_{name.upper()}": value for name, value in CLIENT.items()}


@pytest.fixture
def app(stint, postgres):
    with CloudFoundry(stint) as platform, Launches(stint) as launches, Gate() as gate:
        load = SharedLoad(stint, postgres, "file", more=", workers: 3")
        gate.put_before_writer(stint)
        yield SimpleNamespace(platform=platform, launches=launches, gate=gate, load=load)


def declare(stint, parameters):
    stint.write("stint.yml", stint.read("stint.yml").replace("    steps:", f"    params: {parameters}\n    steps:"))


def states(app):
    return [task["state"] for task in app.platform.workers()]


def test_tasks_like_the_leader_share_the_step_and_are_cancelled(stint, app):
    note = 'it\'s $(echo) `a` "b"; \\ é\n--x'
    declare(stint, "{note: {type: text}}")
    leader = app.launches.start("run", f"note={note}", **CREDENTIALS)
    app.gate.await_launches(4)
    for task in app.platform.workers():
        assert (task["memory_in_mb"], task["disk_in_mb"], task["droplet_guid"]) == (128, 300, "d1")
        with open(f"/proc/{app.platform.processes[task['guid']].pid}/cmdline", encoding="utf-8") as words:
            assert words.read().split("\0")[-2] == f"note={note}"
    app.platform.tokens.clear()
    app.gate.opened.set()
    app.launches.finish(leader)
    assert states(app) == ["CANCELING"] * 3 and app.platform.tasks[0]["state"] == "RUNNING"
    app.load.check()


def test_a_second_attempt_adopts_the_running_tasks_and_replaces_the_others(stint, app):
    stint.env["VCAP_SERVICES"] = json.dumps({"user-provided": [{"name": "stint-cf", "credentials": CLIENT}]})
    first = app.launches.start("run")
    app.gate.await_launches(4)
    first.kill()
    first.wait()
    lost = app.platform.workers()[0]
    app.platform.processes[lost["guid"]].kill()
    lost["state"] = "FAILED"
    app.gate.opened.set()
    stint.run()
    assert states(app) == ["FAILED"] + ["CANCELING"] * 3
    app.load.check()


def test_a_stopped_leader_cancels_its_tasks(app):
    leader = app.launches.start("run", **CREDENTIALS)
    app.gate.await_launches(4)
    leader.terminate()
    app.launches.finish(leader, 143)
    assert states(app) == ["CANCELING"] * 3


def test_a_lost_answer_makes_no_extra_task(stint, app):
    create = app.platform.create
    app.platform.create = lambda given: create(given) and reply(status=502)
    del app.platform.tasks[0]
    app.gate.opened.set()
    stint.run(env=CREDENTIALS)
    assert [(task["memory_in_mb"], task["disk_in_mb"]) for task in app.platform.workers()] == [(128, 256)] * 3


@pytest.mark.parametrize("quota, code", [(0, 1), (1, 0)])
def test_a_full_quota_fails_the_step_only_if_no_worker_starts(stint, app, quota, code):
    app.platform.quota = quota
    app.gate.opened.set()
    assert "exceeds space memory quota" in stint.run(env=CREDENTIALS, code=code).stderr
    assert states(app) == ["CANCELING"] * quota


def test_bad_credentials_are_named(stint, app):
    assert "STINT_CF_CLIENT_SECRET" in stint.run(code=2).stderr
    assert "Bad credentials" in stint.run(code=2, env={**CREDENTIALS, "STINT_CF_CLIENT_SECRET": "wrong"}).stderr


def test_an_error_that_echoes_the_token_or_secret_shows_neither(stint, app, postgres):
    app.platform.create = lambda given: reply({"echo": [*app.platform.tokens, CLIENT["client_secret"]]}, 400)
    shown = stint.run(env=CREDENTIALS, code=1).stderr + postgres.value("select exit_message from BATCH_JOB_EXECUTION")
    assert "***" in shown and "sesame" not in shown and app.platform.tokens[0] not in shown


def test_a_secret_argument_is_kept_out_of_the_tasks_command(stint, app):
    declare(stint, "{token: {secret: true}}")
    assert "STINT_PARAM_" in stint.run("run", "token=very-secret", env=CREDENTIALS, code=2).stderr
    assert not app.platform.requests


def test_a_foundation_that_cannot_start_the_workers_says_why(stint, app):
    declare(stint, "{note: {default: a, identifying: false}, other: {default: b}}")
    assert "at most 4096" in stint.run("run", "note=" + "a" * 4096, env=CREDENTIALS, code=2).stderr
    assert "lacks cf_api" in stint.run(env={**CREDENTIALS, "VCAP_APPLICATION": "{}"}, code=2).stderr
    app.platform.answer = lambda request: reply({})
    assert "names no UAA" in stint.run(env=CREDENTIALS, code=2).stderr
    assert not app.platform.workers()
