"""One call to a database, a place or another module fails, in each of the ways that boundary.c describes.

STINT_SWEEP chooses the calls: a number for a seeded sample of that size from each scene, `sites` for enough to bring
each way of failing back to every call in the source that is on a stack, or `all`. STINT_SWEEP_WAYS narrows the ways.
"""
import collections
import contextlib
import os
import random
import shutil
import signal

import pytest
from support.databases import PostgresDatabase, SqliteDatabase
from support.scenes import SCENES, Stage
from support.server_scenes import SERVER_SCENES
from support.stint import Stint

CHOICE = os.environ.get("STINT_SWEEP", "1")
WAYS = os.environ.get("STINT_SWEEP_WAYS", "refuse lose doubt outage stop kill").split()
Fault = collections.namedtuple("Fault", "how reach name number stack")


def applies(how, reach, name):
    if how == "doubt":
        return name in (
            "db_commit",
            "db_commit_if",
            "db_run",
            "db_create",
            "place_move",
            "sink_publish",
            "http_attempt",
        )
    return how == "refuse" or reach == "database" or (reach == "place" and how in ("stop", "kill"))


def choose(calls, common):
    """Leaves the sites of the `common` calls to the plain load, which every other scene would only repeat."""
    known = {site for call in common for site in call.split()[2].split(",")}
    numbers, sites, faults = collections.Counter(), collections.defaultdict(known.copy), []
    for reach, name, stack in map(str.split, calls):
        numbers[stack] += 1
        for how in WAYS:
            if applies(how, reach, name) and (CHOICE == "all" or not sites[how].issuperset(stack.split(","))):
                sites[how].update(stack.split(","))
                faults.append(Fault(how, reach, name, numbers[stack], stack))
    return random.Random(len(faults)).sample(faults, int(CHOICE)) if CHOICE.isdigit() else faults


def check_ending(launch, fault, result):
    if result.returncode == launch.code:
        return
    if fault.how == "kill":
        assert result.returncode == -signal.SIGKILL
    elif fault.how == "stop":
        assert result.returncode in (143, -signal.SIGTERM)
    else:
        assert fault.how in ("refuse", "outage") or fault.reach == "place" or not launch.retries, "it is not retried"
        assert result.returncode == 1
        # Some questions go unanswered without harm, and the launch then fails on what follows from that.
        assert ("the injected fault" if fault.reach in ("place", "database") else " error ") in result.stderr


@contextlib.contextmanager
def arranged(folder, arrange, server):
    folder.mkdir()
    database = PostgresDatabase(server) if server else SqliteDatabase(folder / "test.db")
    with Stage(Stint(folder), database) as stage:
        if server:
            stage.callback(database.drop)
        yield stage, arrange(stage)
    shutil.rmtree(folder)


def play_undisturbed(stage, launch):
    ending = stage.run(launch, {"BOUNDARY_LIST": "calls"})
    assert ending.returncode == launch.code and launch.says in ending.stderr, ending.stderr
    result = stage.result(launch)
    assert result["rows"] == [launch.loaded] * len(stage.databases)
    return stage.stint.read("calls").splitlines(), result


def play(stage, launch, fault, expected):
    first = stage.run(launch, {"BOUNDARY_LIST": "calls", "BOUNDARY_FAULT": f"{fault.how}:{fault.number}:{fault.stack}"})
    log = f"exit {first.returncode}\n{first.stderr}"
    try:
        check_ending(launch, fault, first)
        if first.returncode or launch.code:
            second = stage.run(launch, {})
            log += f"then exit {second.returncode}\n{second.stderr}"
            assert second.returncode == launch.code
        assert stage.result(launch) == expected
    except AssertionError as error:
        raise AssertionError(f"{error}\n{log}") from error


@pytest.fixture(scope="session")
def common(tmp_path_factory):
    with arranged(tmp_path_factory.mktemp("common") / "load", SCENES["load"], None) as scene:
        return play_undisturbed(*scene)[0]


@pytest.mark.parametrize("name", [*SERVER_SCENES, *SCENES])
def test_a_failed_call_ends_clearly_and_the_same_command_gives_the_exact_result(request, tmp_path, common, name):
    server = request.getfixturevalue("postgres_server") if name in SERVER_SCENES else None
    arrange, failures = {**SCENES, **SERVER_SCENES}[name], []
    with arranged(tmp_path / "whole", arrange, server) as scene:
        calls, expected = play_undisturbed(*scene)
    for index, fault in enumerate(choose(calls, [] if name in ("load", "lanes") else common)):
        try:
            with arranged(tmp_path / str(index), arrange, server) as scene:
                play(*scene, fault, expected)
        except AssertionError as error:
            failures.append(f"{fault}: {error}")
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)
