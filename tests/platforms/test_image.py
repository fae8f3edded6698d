"""The container image, built by buildah and run as a container runtime would: PID 1, not root, on a read-only root."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from support.servers import wait_until
from support.shell import run
from support.stint import ROOT

ENTER = """root=$1 job=$2 user=$3; shift 3
mount --bind $root $root; mount -o remount,bind,ro $root; mount -t proc proc $root/proc; mount --rbind /dev $root/dev
[ -z "$job" ] || mount --bind $job $root/job
exec /usr/bin/unshare --root=$root --wd=/job --setuid=$user --setgid=$user "$@"
"""


class Images:
    def __init__(self, folder):
        self.folder = folder
        settings = f'[storage]\ndriver="vfs"\ngraphroot="{folder}/graph"\nrunroot="{folder}/run"\n'
        (folder / "storage.conf").write_text(settings)

    def buildah(self, *arguments):
        return run("buildah", *arguments, env={"CONTAINERS_STORAGE_CONF": self.folder / "storage.conf"}).strip()

    def make_base(self):
        """No registry is needed: the base image is made from the machine's own Debian mirror."""
        base = self.folder / "base"
        mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Codename: bookworm", "Origin: Debian")
        run("debootstrap", "--variant=minbase", "bookworm", base, *mirror.split()[:1])
        container = self.buildah("from", "scratch")
        self.buildah("add", "-q", container, base, "/")
        self.buildah("config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
        self.buildah("commit", "-q", "--rm", container, "debian:bookworm-slim")

    def build(self, name, context):
        self.buildah("bud", "--isolation", "chroot", "--pull-never", "-t", name, context)
        config = json.loads(self.buildah("inspect", "--type", "image", name))["OCIv1"]["config"]
        root = Path(self.buildah("mount", self.buildah("from", "--pull-never", name)))
        for folder in ("proc", "dev"):
            (root / folder).mkdir(exist_ok=True)
        return Image(root, config)


class Image:
    def __init__(self, root, config):
        self.root, self.config = root, config

    def start(self, *arguments, job="", **env):
        user = self.config["User"].split(":")[0]
        enter = ["/usr/bin/unshare", "-mpf", "--kill-child", "/bin/sh", "-ec", ENTER, "-", self.root, job, user]
        env.update(variable.split("=", 1) for variable in self.config["Env"])
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*enter, *self.config["Entrypoint"], *arguments], env=env, **streams)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    images = Images(folder)
    images.make_base()
    yield images
    run("rm", "-rf", folder)


@pytest.fixture(scope="module")
def image(images):
    return images.build("stint:test", ROOT)


@pytest.fixture
def job(stint):
    stint.folder.chmod(0o755)
    return stint.folder


def children(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]


def test_it_is_small_has_no_shell_and_does_not_run_as_root(image):
    assert int(run("du", "-sb", image.root).split()[0]) <= 40_000_000
    assert [path.name for path in image.root.glob("**/bin/*")] == ["stint"]
    assert (image.config["User"], image.config["WorkingDir"]) == ("65532:65532", "/job")


def test_a_mounted_job_finds_its_libraries_zones_and_encodings(stint, image, job, server_database):
    stint.write("in.csv", "name,at\nZürich,2024-07-01 12:00\n".encode("cp1252"))
    stint.job(
        """
        jobs:
          load:
            timezone: Europe/Zurich
            steps:
              - name: load
                read: {csv: in.csv, encoding: windows-1252, fields: {at: timestamptz}}
                process:
                  - set: {at: "to_char(\\"at\\" at time zone 'UTC', 'HH24:MI')"}
                write: {table: towns, create: true}
        """
    )
    stint.finish(image.start(job=job, STINT_DATABASE_URL=server_database.url))
    assert server_database.rows("select * from towns") == [("Zürich", "10:00")]


def test_an_image_built_from_it_runs_its_own_job(stint, images, image, postgres):
    stint.step("print: Hello from inside")
    stint.write("Dockerfile", "FROM stint:test\nCOPY stint.yml .\n")
    derived = images.build("derived:test", stint.folder)
    assert stint.finish(derived.start(STINT_DATABASE_URL=postgres.url)).stdout == "Hello from inside\n"


def test_as_pid_1_it_reaps_orphans_and_stops_on_sigterm(stint, image, job, postgres):
    source = stint.write(
        "orphan.c", "#include <unistd.h>\nint main(void) { if (!fork()) { close(1); close(2); sleep(1); } }"
    )
    run("gcc", source, "-o", job / "orphan")
    stint.job(
        "jobs:\n  a:\n    steps:\n      - {name: fork, exec: [./orphan]}\n      - {name: wait, wait: never.txt}\n"
    )
    process = image.start(job=job, STINT_DATABASE_URL=postgres.url)
    [first] = wait_until(lambda: children(process.pid), "the container")
    started = "select count(*) from pg_tables where tablename = 'batch_step_execution'"
    wait_until(
        lambda: postgres.value(started) and postgres.value("select count(*) = 2 from BATCH_STEP_EXECUTION"), "step 2"
    )
    wait_until(lambda: len(children(first)) == 1, "the orphan to be reaped")
    os.kill(first, signal.SIGTERM)
    stint.finish(process, code=143)
    assert postgres.column("select status from BATCH_JOB_EXECUTION") == ["STOPPED"]
