"""A launch is killed or stopped at each named commit point, and the same command is run again."""
import signal

import pytest
from support.workload import WRITERS, Workload

POINTS = ["claim.before:1", "claim.after:1", "block.sent:2", "commit.before:1", "commit.after:1", "commit.before:6"]
POINTS += ["commit.after:7", "publish.before:1", "publish.after:1", "rejects.before:1"]
ONE_COMMIT = {"replace", "atomic"}


def reaches(kind, point):
    if kind in ONE_COMMIT:
        return point not in ("commit.before:6", "commit.after:7")
    return kind != "file" or point != "block.sent:2"


@pytest.mark.threads
@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("kind", WRITERS)
def test_an_undisturbed_run_equals_writing_the_records_one_by_one(stint, database, kind, threads):
    workload = Workload(stint, database, kind)
    stint.run(env={"STINT_THREADS": threads})
    workload.check()


@pytest.mark.parametrize("point", POINTS)
def test_a_kill_at_one_point_loses_and_doubles_nothing(stint, database, point):
    workload = Workload(stint, database, "insert")
    stint.run(code=-signal.SIGKILL, env={"STINT_FAULT": f"{point}:kill", "STINT_THREADS": 4})
    stint.run(env={"STINT_THREADS": 2})
    workload.check()


@pytest.mark.parametrize("kind", WRITERS)
def test_a_kill_at_every_point_in_turn_loses_and_doubles_nothing(stint, database, kind):
    # An atomic step cuts its blocks by size, so it needs more records to have several.
    workload = Workload(stint, database, kind, records=9000 if kind in ONE_COMMIT else 600)
    kills = 0
    # The first commit of an atomic step is its last, so the points before it come first.
    for point in sorted(POINTS, key=lambda point: kind in ONE_COMMIT and point.startswith(("commit.after", "rej"))):
        if reaches(kind, point):
            fault = {"STINT_FAULT": f"{point}:kill", "STINT_THREADS": 100 if kind in ONE_COMMIT else 1 + kills % 4}
            stint.run(code=-signal.SIGKILL, env=fault)
            kills += 1
    stint.run()
    workload.check()


@pytest.mark.threads
@pytest.mark.parametrize("kind", ["insert", "atomic", "table_and_file"])
def test_sigterm_is_a_clean_stop(stint, database, kind):
    workload = Workload(stint, database, kind, records=1000, chunk=5)
    point = "claim.after:1" if kind in ONE_COMMIT else "commit.after:9"
    stint.run(code=143, env={"STINT_FAULT": f"{point}:term", "STINT_THREADS": 3})
    assert database.column("select status from BATCH_JOB_EXECUTION") == ["STOPPED"]
    assert database.value("select sum(write_count) from BATCH_STEP_EXECUTION") == workload.loaded()
    assert not (stint.folder / "out.csv").exists()
    stint.run()
    workload.check()


def test_a_killed_replace_leaves_the_old_rows(stint, database):
    Workload(stint, database, "replace")
    stint.run(code=-signal.SIGKILL, env={"STINT_FAULT": "commit.before:1:kill"})
    assert database.column("select name from items") == ["old"]


def test_a_lost_repository_does_not_double_the_load(stint, postgres):
    workload = Workload(stint, postgres, "insert")
    stint.run(code=-signal.SIGKILL, env={"STINT_FAULT": "commit.after:7:kill", "STINT_REPOSITORY_URL": "sqlite:1.db"})
    for repository in ("sqlite:2.db", "sqlite:3.db"):
        stint.run(env={"STINT_REPOSITORY_URL": repository})
        assert [postgres.rows("select * from items order by id")] == workload.expected().rows
    stint.write("in.csv", "id,amount,name\n5000,1,new\n")
    assert "--again" in stint.run(code=3, env={"STINT_REPOSITORY_URL": "sqlite:4.db"}).stderr
