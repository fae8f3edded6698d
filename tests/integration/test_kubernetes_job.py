"""`workers: N` against a stand-in for the Kubernetes API."""
import pytest
from support.api import reply
from support.kubernetes_api import OWNER, KubernetesApi
from support.stint import BINARY
from support.workers import SharedLoad


@pytest.fixture
def api(stint, postgres):
    stint.env.update(STINT_RUN_KEY="$(key)", STINT_TEST_LEASE=1000)
    with KubernetesApi(stint) as served:
        served.load = SharedLoad(stint, postgres, "file", parts=2, more=", workers: 2")
        yield served


@pytest.mark.parametrize("command, kept", [(["env", "stint", "run", "a=1"], ["env", "stint"]), (["sh"], [str(BINARY)])])
def test_the_workers_are_the_leaders_pod_with_another_command(stint, api, command, kept):
    api.container.update(name="main", command=command, args=[])
    stint.run()
    [job] = api.created
    assert job["metadata"]["ownerReferences"] == [OWNER] and job["spec"]["parallelism"] == 2
    assert job["spec"]["template"]["metadata"]["labels"] == {"team": "a"}
    [container] = job["spec"]["template"]["spec"]["containers"]
    assert container["command"] == kept and container["args"][0] == "worker"
    assert container["env"] == [{"name": "STINT_RUN_KEY", "value": "$$(key)"}]
    assert not api.workers()


@pytest.mark.parametrize("conditions, created", [([], 1), ([{"type": "Failed"}], 2)])
def test_a_second_attempt_keeps_a_job_that_still_runs(stint, api, conditions, created):
    stint.run(code=-9, env={"STINT_FAULT": "remote.taken:1:kill"})
    api.workers()[0]["status"] = {"conditions": conditions}
    stint.run()
    assert len(api.created) == created and not api.workers()
    api.load.check()


def test_what_the_pod_lacks_is_named(stint, api):
    assert "automountServiceAccountToken" in stint.run(code=2, env={"STINT_SERVICE_ACCOUNT": "none"}).stderr
    assert "set STINT_POD_NAME" in stint.run(code=2, env={"STINT_POD_NAME": "other"}).stderr
    api.answer = lambda request: reply({"message": 'User "a" cannot get resource "pods"'}, 403)
    assert "resources: [pods], verbs: [get]" in stint.run(code=2).stderr
    api.answer = api.route
    stint.run()
    api.load.check()
