"""The sources build for arm64, where the portable scanner is the only one, and that build reads the CSV cases."""
import re
import shutil

from support.shell import run
from support.stint import ROOT


def unpack_libraries(folder):
    """Debian's arm64 builds of the linked libraries, with the machine's own package lists left alone."""
    (folder / "lists/partial").mkdir(parents=True)
    settings = ["APT::Architecture=arm64", "APT::Architectures::=arm64", f"Dir::State::Lists={folder}/lists"]
    settings += [f"Dir::Cache={folder}", "Dir::State::status=/dev/null", "APT::Sandbox::User=root"]
    options = [word for setting in settings for word in ("-o", setting)]
    build_group = re.search(r'\[build\]="([^"]*)"', (ROOT / "scripts/set-up").read_text())[1].split()
    run("apt-get", *options, "update")
    run(
        "apt-get",
        *options,
        "download",
        *(name for name in build_group if name.endswith("-dev") and name != "libc6-dev"),
        cwd=folder,
    )
    run("apt-get", *options, "download", "libc6", cwd=folder)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder / ("libc" if package.name.startswith("libc6_") else ""))


def test_it_builds_and_reads_on_arm64(tmp_path):
    libraries, source = tmp_path / "libraries", tmp_path / "source"
    unpack_libraries(libraries)
    for name in ("launcher", "tasks"):
        shutil.copytree(ROOT / name, source / name)
    shutil.copy(ROOT / "Makefile", source)
    flags = f"-O1 -Werror -DSTINT_TESTING -isystem {libraries}/usr/include -isystem {libraries}/usr/include/aarch64-linux-gnu"
    link = f"LDFLAGS=-L{libraries}/usr/lib/aarch64-linux-gnu"
    run("make", "-j2", "CC=aarch64-linux-gnu-gcc", f"RELEASE_FLAGS={flags}", link, cwd=source)
    emulated = tmp_path / "stint"
    settings = f"-L /usr/aarch64-linux-gnu -E GCONV_PATH={libraries}/libc/usr/lib/aarch64-linux-gnu/gconv"
    emulated.write_text(f'#!/bin/sh\nexec qemu-aarch64 {settings} {source}/build/stint "$@"\n')
    emulated.chmod(0o755)
    # The emulated program has no arm64 libpq to load.
    cases = ["tests/integration/test_reading_files.py", "-k", "json_lines or resumes_without"]
    assert " passed" in run("/usr/bin/python3", "-m", "pytest", "-q", *cases, env={"STINT_BINARY": emulated})
