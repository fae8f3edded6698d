import os
import subprocess

from support.stint import ROOT


def run(*command, code=0, cwd=ROOT, env=None, input=None):
    """Runs a program with `env` added to ours, asserts its exit code, and returns all that it printed."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    environment.update({name: str(value) for name, value in (env or {}).items()})
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, input=input or "", timeout=900, **streams
    )
    assert result.returncode == code, f"{command}: exit {result.returncode}\n{result.stdout[-5000:]}"
    return result.stdout
