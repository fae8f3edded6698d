"""The scenes that need PostgreSQL: lanes that send ahead, remote steps, workers and the platforms that start them."""
from support.api import reply
from support.cloud_foundry import CLIENT, CloudFoundry
from support.kubernetes_api import KubernetesApi
from support.scenes import GOOD, LOAD, SKIP, Launch
from support.servers import wait_until
from support.workers import Gate, Launches

SERVER_SCENES = {}
# What a launch that was killed or cut off still holds is free after this many milliseconds.
LEASE = 1000


def scene(arrange):
    SERVER_SCENES[arrange.__name__] = arrange
    return arrange


def share(stage, by, keys=SKIP):
    stage.stint.env["STINT_TEST_LEASE"] = LEASE
    stage.job(f"{LOAD}, {keys}, partition: {{remote: true, by: {by}}}")


@scene
def lanes(stage):
    stage.job(f"{LOAD}, {SKIP}")
    return Launch(GOOD, env={"STINT_THREADS": 3, "STINT_TEST_LEASE": LEASE})


@scene
def shared_files(stage):
    """The listener makes a part last for some beats, so that its claim is renewed."""
    share(stage, "file", f"{SKIP}, listeners: {{on_skip: [exec: [sleep, 0.15]]}}")
    return Launch(GOOD)


@scene
def shared_chunks(stage):
    share(stage, "chunk")
    return Launch(GOOD)


@scene
def shared_chunks_before_a_bad_record(stage):
    share(stage, "chunk", "skip: {limit: 0, rejects: rejects.jsonl}")
    return Launch([1, 2], code=3, says="a.csv:4")


@scene
def worker(stage):
    """The leader waits at the gate with the first file, until the worker has ended or has done the second."""
    gate, launches = stage.enter_context(Gate()), stage.enter_context(Launches(stage.stint, LEASE))
    share(stage, "file", f"{SKIP}, process: [{{http: '{gate.url}', fields: {{tier: text}}}}, drop: [tier]]")
    leader = launches.start("run")
    gate.await_launches(1)
    gate.answer = lambda request: reply({})
    completed = "select count(*) from BATCH_STEP_EXECUTION where status = 'COMPLETED'"

    def run(_, env):
        process = stage.stint.start("worker", env=env)
        wait_until(lambda: process.poll() is not None or stage.database.value(completed), "the worker")
        gate.opened.set()
        launches.finish(leader)
        return stage.stint.finish(process, code=None)

    stage.run = run
    return Launch(GOOD, says="1 part completed here")


@scene
def cloud_foundry(stage):
    share(stage, "file, workers: 1")
    stage.enter_context(CloudFoundry(stage.stint)).tasks.clear()
    return Launch(
        GOOD, env={f"STINT_CF_{name.upper()}": value for name, value in CLIENT.items()}, says="the tasks named"
    )


@scene
def kubernetes(stage):
    share(stage, "file, workers: 1")
    stage.enter_context(KubernetesApi(stage.stint))
    return Launch(GOOD, says="created the Job")
