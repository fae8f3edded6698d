"""The example manifests on a real API server and Job controller. Each pod's command runs as a local process."""
import datetime
import json
import socket

import pytest
from support.kubernetes import Kubernetes
from support.servers import wait_until
from support.stint import ROOT

EXAMPLES = ROOT / "examples/kubernetes"


@pytest.fixture(scope="module")
def control_plane():
    with Kubernetes() as server:
        yield server


@pytest.fixture
def cluster(control_plane, postgres):
    control_plane.kubectl("apply", "--warnings-as-errors", "-f", EXAMPLES / "config.yaml")
    binding = {
        "host": "127.0.0.1",
        "port": str(postgres.server.port),
        "database": postgres.name,
        "username": "postgres",
    }
    control_plane.kubectl("patch", "secret", "stint-database", "-p", json.dumps({"stringData": binding}))
    yield control_plane
    control_plane.kubectl("delete", "cronjobs,jobs", "--all")


def waiting_pod(cluster, job):
    selectors = [f"--selector=batch.kubernetes.io/job-name={job}", "--field-selector=status.phase=Pending"]
    return wait_until(lambda: cluster.items("pods", *selectors), f"a pod of {job}")[0]


def run_pod(stint, cluster, pod, code=0, **more):
    arguments, env = cluster.lay_out_pod(pod, stint.folder)
    stint.env.pop("STINT_DATABASE_URL", None)
    return stint.run(*arguments, code=code, env={**env, "STINT_FILE": "job/stint.yml", **more})


def outcome(cluster, job):
    def conditions():
        status = json.loads(cluster.kubectl("get", "job", job, "-o", "json"))["status"]
        return [(c["type"], c["reason"]) for c in status.get("conditions", []) if c["type"] in ("Complete", "Failed")]

    return wait_until(conditions, f"the end of {job}")[0]


def test_every_manifest_meets_the_restricted_profile(cluster):
    accepted = cluster.kubectl("apply", "--dry-run=server", "--warnings-as-errors", "-f", EXAMPLES)
    assert "job.batch/stint-load created" in accepted and "cronjob.batch/stint-nightly created" in accepted


def test_the_job_loads_once_however_often_its_pod_starts(stint, cluster, postgres):
    cluster.kubectl("apply", "-f", EXAMPLES / "job.yaml")
    pod = waiting_pod(cluster, "stint-load")
    run_pod(stint, cluster, pod)
    run_pod(stint, cluster, pod)
    cluster.end_pod(pod, 0)
    assert outcome(cluster, "stint-load")[0] == "Complete"
    assert postgres.column("select sku from prices order by sku") == ["A-1", "B-2"]
    assert postgres.value("select count(*) from BATCH_JOB_EXECUTION") == 1
    # In a pod, the host's name is the pod's.
    assert set(postgres.column("select external_execution_id from TASK_EXECUTION")) == {socket.gethostname()}


@pytest.mark.parametrize("code", [2, 3])
def test_a_failure_that_no_retry_helps_fails_the_job_at_once(cluster, code):
    cluster.kubectl("create", "-f", "-", input=(EXAMPLES / "job.yaml").read_text().replace("stint-load", f"bad-{code}"))
    cluster.end_pod(waiting_pod(cluster, f"bad-{code}"), code)
    assert outcome(cluster, f"bad-{code}") == ("Failed", "PodFailurePolicy")


def test_a_cronjob_retry_after_midnight_keeps_its_slot(stint, cluster, postgres):
    postgres.run("create table prices (sku text primary key)", "insert into prices values ('A-1')")
    cluster.kubectl("apply", "-f", EXAMPLES / "cronjob.yaml")
    scheduled = int(datetime.datetime(2030, 5, 1, 23, 30, tzinfo=datetime.timezone.utc).timestamp())
    job = f"stint-nightly-{scheduled // 60}"
    cluster.kubectl("create", "job", job, "--from=cronjob/stint-nightly")
    pod = waiting_pod(cluster, job)
    run_pod(stint, cluster, pod, code=-9, STINT_TEST_CLOCK=scheduled, STINT_FAULT="commit.before:1:kill")
    run_pod(stint, cluster, pod, STINT_TEST_CLOCK=scheduled + 3600)
    assert postgres.column("select day from price_history") == [datetime.date(2030, 5, 1)]
    assert postgres.value("select count(*) from BATCH_JOB_INSTANCE") == 1
