"""The release binary, the ways to install it, and the buildpacks."""
import json
import os
import re
import shutil
import tomllib

import pytest
import yaml
from support.conda import conda_programs
from support.shell import run
from support.stint import ROOT

BINARY = ROOT / "build/stint"
# What both Cloud Foundry stacks hold, of what stint links or loads.
STACK_LIBRARIES = {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2", "libpq.so.5", "libcurl.so.4", "libmariadb.so.3"}


def runs_a_job(folder, *command):
    app = shutil.copytree(ROOT / "examples/department", folder / "elsewhere")
    return (app / "expected.txt").read_text() == run(*command, cwd=app, env={"STINT_LOG_LEVEL": "error"})


def test_the_binary_needs_only_what_both_stacks_hold():
    linked = set(re.findall(r"NEEDED\s+(\S+)", run("objdump", "-p", BINARY)))
    loaded = set(re.findall(r'\.file = "(lib[^"]+)"', run("git", "grep", "-h", "file = ", "launcher", "tasks")))
    # Without ISA-L, the linked zlib does its work.
    assert {"libc.so.6", "libpq.so.5"} <= linked | (loaded - {"libisal.so.2"}) <= STACK_LIBRARIES
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", run("objdump", "-T", BINARY)))) <= 35


def test_the_binary_runs_on_an_older_glibc(tmp_path):
    old = conda_programs("glibc", "sysroot_linux-64=2.34").parent / "x86_64-conda-linux-gnu/sysroot/lib64"
    assert runs_a_job(tmp_path, old / "ld-linux-x86-64.so.2", "--library-path", old, BINARY)


def check_installation(prefix, tmp_path):
    assert runs_a_job(tmp_path, prefix / "bin/stint")
    assert "EXIT STATUS" in run("man", "-M", prefix / "share/man", "stint")
    notices = (prefix / "share/doc/stint/NOTICES").read_text()
    assert all(name in notices for name in ("libcsv", "libexpat", "libjansson", "libssl", "Apache License"))
    assert open("/usr/share/common-licenses/LGPL-2.1").read() in notices and re.search(r"^ +libcsv \d", notices, re.M)
    complete = "source $0; COMP_WORDS=(stint $1 $2); COMP_CWORD=$#; _stint; echo ${COMPREPLY[*]}"
    script = prefix / "share/bash-completion/completions/stint"
    path = {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    assert run("bash", "-c", complete, script, "val", env=path) == "validate\n"
    assert run("bash", "-c", complete, script, "run", "--ag", env=path) == "--again\n"


def test_the_tarball_installs(tmp_path):
    run("make", "dist")
    [tarball] = ROOT.glob("build/stint-*-linux-*.tar.gz")
    run("tar", "-xf", tarball, "-C", tmp_path, "--strip-components=1")
    check_installation(tmp_path, tmp_path)


def test_the_package_installs(tmp_path):
    run("make", "deb")
    [package] = ROOT.glob("build/stint_*.deb")
    assert "Inst stint" in run("apt-get", "install", "--simulate", "--reinstall", package)
    run("dpkg-deb", "--extract", package, tmp_path)
    check_installation(tmp_path / "usr", tmp_path)


def test_a_clone_installs_with_a_libcsv_of_the_user_s(tmp_path):
    source = '#include <string.h>\nsize_t csv_write(char *out) { memcpy(out, "relinked", 8); return 8; }'
    run("gcc", "-xc", "-c", "-", "-o", "csv.o", cwd=tmp_path, input=source)
    run("ar", "rc", "libcsv.a", "csv.o", cwd=tmp_path)
    run("git", "clone", "-q", f"file://{ROOT}", tmp_path / "clone")
    settings = ["CFLAGS=-O0 -g0 -fno-lto -U_FORTIFY_SOURCE", f"DESTDIR={tmp_path}", "PREFIX=/opt/stint"]
    run("make", "-j2", "install", f"LDFLAGS=-L{tmp_path}", *settings, cwd=tmp_path / "clone")
    assert not (tmp_path / "clone/build/package").exists()
    shutil.rmtree(tmp_path / "clone")
    check_installation(tmp_path / "opt/stint", tmp_path)
    (tmp_path / "stint.yml").write_text("jobs: {a: {steps: [{name: b, read: {csv: '-'}, write: {csv: '-'}}]}}")
    assert "relinked" in run(tmp_path / "opt/stint/bin/stint", cwd=tmp_path, input='a\n"b""c"\n')


@pytest.fixture(scope="module")
def buildpack(tmp_path_factory):
    run("make", "buildpack")
    folder = tmp_path_factory.mktemp("buildpack")
    run("unzip", "-q", ROOT / "build/stint-buildpack.zip", "-d", folder)
    return folder


def offline(*command, **options):
    return run("unshare", "--net", *command, **options)


def staging_area(tmp_path, source):
    stage = tmp_path / "stage"
    shutil.copytree(ROOT / source, stage / "app")
    for folder in ("cache", "deps/0", "deps/1", "profile.d", "layers"):
        (stage / folder).mkdir(parents=True)
    return stage, [stage / "app", stage / "cache", stage / "deps"]


def launch(stage, command, env=None):
    """Moves the droplet, then starts a command as Cloud Foundry's launcher does."""
    home = stage.rename(stage.with_name("home"))
    script = f'for script in ../profile.d/*; do source "$script"; done; {command}'
    return run(
        "bash", "-c", script, cwd=home / "app", env={"DEPS_DIR": home / "deps", "PATH": "/usr/bin:/bin", **(env or {})}
    )


def test_the_manifest_s_app_stages_and_runs_as_a_task(buildpack, tmp_path, postgres):
    [app] = yaml.safe_load((ROOT / "manifest.yml").read_text())["applications"]
    stage, places = staging_area(tmp_path, app["path"])
    credentials = {"uri": postgres.url}
    services = {"postgres": [{"name": app["services"][0], "label": "postgres", "tags": [], "credentials": credentials}]}
    env = {"VCAP_SERVICES": json.dumps(services), "VCAP_APPLICATION": "{}", "MEMORY_LIMIT": "64m"}
    assert offline(buildpack / "bin/detect", stage / "app") == "stint\n"
    offline(buildpack / "bin/supply", *places, 0, env=env)
    offline(buildpack / "bin/finalize", *places, 0, stage / "profile.d", env=env)
    processes = yaml.safe_load(offline(buildpack / "bin/release", stage / "app"))["default_process_types"]
    assert set(processes) == {process["type"] for process in app["processes"]} and "stint" not in processes["web"]
    launch(stage, processes["task"], env)
    assert postgres.value("select count(*) from employee") == 4


@pytest.mark.parametrize("name", ["stint.yaml", "jobs/a.yml", "jobs/a.yaml"])
def test_it_detects_each_name_that_stint_looks_for(buildpack, tmp_path, name):
    (tmp_path / "jobs").mkdir()
    shutil.copy(ROOT / "examples/hello/stint.yml", tmp_path / name)
    assert offline(buildpack / "bin/detect", tmp_path) == "stint\n"


def test_it_supplies_stint_to_another_language_s_app(buildpack, tmp_path):
    stage, places = staging_area(tmp_path, "examples/hello")
    (stage / "app/stint.yml").unlink()
    offline(buildpack / "bin/detect", stage / "app", code=100)
    before = set(stage.rglob("*"))
    offline(buildpack / "bin/supply", *places, 0)
    assert all(stage / "deps/0" in path.parents for path in set(stage.rglob("*")) - before)
    assert yaml.safe_load((stage / "deps/0/config.yml").read_text())["name"] == "stint"
    assert "no stint.yml" in offline(buildpack / "bin/finalize", *places, 0, stage / "profile.d", code=1)
    shutil.copy(stage / "deps/0/profile.d/stint.sh", stage / "profile.d")
    assert launch(stage, "stint --version").startswith("stint 0.")


def test_it_keeps_what_earlier_buildpacks_supplied(buildpack, tmp_path):
    stage, places = staging_area(tmp_path, "examples/hello")
    for folder in ("bin", "profile.d"):
        (stage / "deps/0" / folder).mkdir()
    (stage / "deps/0/bin/greet").symlink_to("/bin/echo")
    (stage / "deps/0/profile.d/other.sh").write_text("export WHO=other\n")
    offline(buildpack / "bin/supply", *places, 1)
    offline(buildpack / "bin/finalize", *places, 1, stage / "profile.d")
    assert "Hello, other!" in launch(stage, 'stint run "who=$(greet $WHO)"')


def test_a_bad_job_file_fails_staging_under_both_contracts(buildpack, tmp_path):
    stage, places = staging_area(tmp_path, "examples/hello")
    (stage / "app/stint.yml").write_text("jobs:\n  a:\n    stepps: []\n")
    assert "stint.yml:3:5" in offline(buildpack / "bin/supply", *places, 0, code=2)
    env = {"CNB_BUILDPACK_DIR": buildpack, "CNB_LAYERS_DIR": stage / "layers"}
    assert "stint.yml:3:5" in offline(buildpack / "bin/build", cwd=stage / "app", env=env, code=2)


def test_the_cloud_native_buildpack_builds_and_launches(buildpack, tmp_path):
    run("tar", "-xf", ROOT / "build/stint-cnb.tgz", "-C", tmp_path)
    assert tomllib.loads((tmp_path / "buildpack.toml").read_text())["buildpack"]["version"] in run(BINARY, "--version")
    stage, _ = staging_area(tmp_path, "examples/hello")
    env = {"CNB_BUILDPACK_DIR": tmp_path, "CNB_LAYERS_DIR": stage / "layers"}
    offline(tmp_path / "bin/detect", "/platform", "/plan", cwd=stage / "cache", env=env, code=100)
    offline(tmp_path / "bin/detect", "/platform", "/plan", cwd=stage / "app", env=env)
    offline(tmp_path / "bin/build", cwd=stage / "app", env=env)
    home = stage.rename(tmp_path / "home")
    assert tomllib.loads((home / "layers/stint.toml").read_text())["types"]["launch"]
    [task] = [p for p in tomllib.loads((home / "layers/launch.toml").read_text())["processes"] if p.get("default")]
    path = {"PATH": home / "layers/stint/bin"}
    assert "Hello, world!" in run(*task["command"], *task["args"], cwd=home / "app", env=path)
