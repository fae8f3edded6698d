"""The scaling manifests on a real API server and Job controller. Each pod's command runs as a local process."""
import json
import signal
from types import SimpleNamespace

import pytest
from platforms.test_kubernetes import EXAMPLES, cluster, control_plane, outcome  # noqa: F401
from support.servers import wait_until
from support.workers import Launches, is_frozen

ACCOUNT = "var/run/secrets/kubernetes.io/serviceaccount"
INDEX = "batch.kubernetes.io/job-completion-index"


class Node:
    """Does for pods what a kubelet would."""

    def __init__(self, stint, launches, kubernetes):
        self.stint, self.launches, self.cluster = stint, launches, kubernetes
        self.started = set()

    def new_pods(self, job, count):
        uid = self.cluster.kubectl("get", "job", job, "-o", "jsonpath={.metadata.uid}")

        def pending():
            pods = self.cluster.items("pods", f"--selector=batch.kubernetes.io/controller-uid={uid}")
            pods = [pod for pod in pods if pod["metadata"]["uid"] not in self.started]
            return len(pods) == count and sorted(pods, key=lambda pod: pod["metadata"]["labels"].get(INDEX, ""))

        return wait_until(pending, f"{count} pods of {job}")

    def start(self, pod, fault=""):
        self.started.add(pod["metadata"]["uid"])
        arguments, env = self.cluster.lay_out_pod(pod, self.stint.folder)
        if (self.stint.folder / ACCOUNT).exists():
            self.stint.write(
                f"{ACCOUNT}/token", self.cluster.kubectl("create", "token", pod["spec"]["serviceAccountName"])
            )
            self.stint.write(f"{ACCOUNT}/ca.crt", self.cluster.authority.read_bytes())
            self.stint.write(f"{ACCOUNT}/namespace", pod["metadata"]["namespace"])
        env.update(STINT_FILE="job/stint.yml", STINT_SERVICE_ACCOUNT=self.stint.folder / ACCOUNT, STINT_FAULT=fault)
        process = self.launches.start(*(word.replace("$$", "$") for word in arguments), **env)
        if fault.endswith(":stop"):
            wait_until(lambda: process.poll() is not None or is_frozen(process), fault)
            assert process.poll() is None, process.log()
        return SimpleNamespace(pod=pod, process=process)

    def finish(self, running, code=0):
        log = self.launches.finish(running.process, code)
        self.cluster.end_pod(running.pod, code if code >= 0 else 128 - code)
        return log

    def kill(self, running):
        running.process.kill()
        self.finish(running, -signal.SIGKILL)


@pytest.fixture
def node(stint, cluster):  # noqa: F811
    cluster.kubectl("apply", "-f", EXAMPLES / "shared-config.yaml")
    del stint.env["STINT_DATABASE_URL"]
    with Launches(stint, lease=16000) as launches:
        yield Node(stint, launches, cluster)


def worker_jobs(node):
    return [job for job in node.cluster.items("jobs") if job["metadata"]["name"].startswith("stint-workers-")]


def start_leader(node, fault="", manifest=lambda text: text):
    node.cluster.kubectl(
        "apply", "--warnings-as-errors", "-f", "-", input=manifest((EXAMPLES / "workers.yaml").read_text())
    )
    return node.start(*node.new_pods("stint-leader", 1), fault)


def test_an_indexed_job_survives_the_loss_of_a_worker_and_of_its_leader(node, postgres):
    node.cluster.kubectl("apply", "-f", EXAMPLES / "indexed.yaml")
    pods = node.new_pods("stint-indexed", 3)
    assert len({json.dumps(pod["spec"]["containers"][0]["args"]) for pod in pods}) == 1
    leader, lost = node.start(pods[0], "remote.taken:1:stop"), node.start(pods[1], "commit.after:1:stop")
    survivor = node.start(pods[2])
    node.kill(lost)
    node.kill(leader)
    for running in [*map(node.start, node.new_pods("stint-indexed", 2)), survivor]:
        node.finish(running)
    assert outcome(node.cluster, "stint-indexed")[0] == "Complete"
    assert postgres.column("select id from orders order by id") == list(range(1, 9))
    assert postgres.column("select status from BATCH_JOB_EXECUTION order by job_execution_id") == [
        "FAILED",
        "COMPLETED",
    ]


def test_the_leader_creates_workers_like_itself_adopts_them_and_deletes_them(node, postgres):
    leader = start_leader(node, "remote.taken:1:stop")
    [job] = worker_jobs(node)
    assert [(owner["kind"], owner["name"]) for owner in job["metadata"]["ownerReferences"]] == [("Job", "stint-leader")]
    pods = node.new_pods(job["metadata"]["name"], 2)
    for key in "volumes", "securityContext", "serviceAccountName":
        assert pods[0]["spec"][key] == leader.pod["spec"][key]
    for key in "image", "resources", "securityContext", "volumeMounts":
        assert pods[0]["spec"]["containers"][0][key] == leader.pod["spec"]["containers"][0][key]
    node.start(pods[0], "remote.worked:1:stop")
    assert postgres.value("select count(*) from orders") == 2
    node.start(pods[1])
    node.kill(leader)
    assert "took over the Job" in node.finish(node.start(*node.new_pods("stint-leader", 1)))
    assert outcome(node.cluster, "stint-leader")[0] == "Complete"
    assert postgres.column("select id from orders order by id") == list(range(1, 9))
    assert not worker_jobs(node)


def test_workers_of_an_indexed_leader_have_no_index_and_go_with_its_job(node):
    indexed = "  completionMode: Indexed\n  completions: 1\n  backoffLimit"
    leader = start_leader(
        node,
        "remote.taken:1:stop",
        lambda text: text.replace("  backoffLimit", indexed).replace(
            "      restartPolicy", "      nodeName: a\n      restartPolicy"
        ),
    )
    [job] = worker_jobs(node)
    template = job["spec"]["template"]
    assert not {"nodeName", "hostname"} & set(template["spec"])
    assert INDEX not in json.dumps(template) and "JOB_COMPLETION_INDEX" not in json.dumps(template)
    assert "stint-leader" not in template["metadata"]["labels"].values()
    key = {"name": "STINT_RUN_KEY", "value": leader.pod["metadata"]["labels"]["controller-uid"]}
    assert key in template["spec"]["containers"][0]["env"]
    node.cluster.kubectl("delete", "job", "stint-leader")
    wait_until(lambda: not worker_jobs(node), "the workers to be collected")


def test_a_stopped_leader_deletes_its_workers(node):
    leader = start_leader(node, "remote.taken:1:term")
    assert "created the Job" in node.finish(leader, 143)
    assert not worker_jobs(node)


@pytest.mark.parametrize(
    "old, new, advice",
    [
        ("[get, create, delete]", "[get, delete]", '{apiGroups: ["batch"], resources: [jobs], verbs: [create]}'),
        ("[pods]", "[services]", '{apiGroups: [""], resources: [pods], verbs: [get]}'),
        ("STINT_POD_NAME", "OTHER", "set STINT_POD_NAME"),
        ("serviceAccountName: stint", "automountServiceAccountToken: false", "automountServiceAccountToken: true"),
    ],
)
def test_what_the_pod_lacks_is_named(node, old, new, advice):
    log = node.finish(start_leader(node, manifest=lambda text: text.replace(old, new)), 2)
    assert any(advice in json.loads(line)["message"] for line in log.splitlines())
