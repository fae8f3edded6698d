"""Programs that Debian lacks, from conda-forge."""
import contextlib
import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.stint import ROOT


def conda_programs(name, *packages):
    """Installs the packages under build/tools/NAME, once, and returns the folder of their programs."""
    prefix = ROOT / "build/tools" / name
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with open(prefix.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            subprocess.run(
                ["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *packages], check=True
            )
            (prefix / "installed").touch()
    return prefix / "bin"


@contextlib.contextmanager
def server_programs(name, *packages):
    """A server runs under its own account, which may not be let into the checkout, so it gets a copy."""
    installed = conda_programs(name, *packages).parent
    with tempfile.TemporaryDirectory(prefix=f"stint-{name}-") as folder:
        os.chmod(folder, 0o755)
        for part in ("bin", "lib", "share"):
            shutil.copytree(installed / part, Path(folder, part), symlinks=True)
        yield Path(folder, "bin")


def passes(command, environment):
    """Runs a suite of tests in an environment that names other programs, and returns its output."""
    result = subprocess.run(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert result.returncode == 0, result.stdout[-8000:]
    return result.stdout
