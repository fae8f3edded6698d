"""Real servers on loopback for the tests. As a program: runs a command with them, named in its environment."""
import contextlib
import glob
import importlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psycopg2


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


class Server:
    """A server process with a folder and a port of its own. Under root it runs as `account`."""

    account = None
    stop_signal = signal.SIGKILL

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="stint-server-"))
        self.user = self.account if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self.port = free_port()
        self.process = None

    def call(self, *command):
        subprocess.run(command, check=True, user=self.user, cwd=self.folder, stdout=subprocess.DEVNULL)

    def spawn(self, *command):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(command, user=self.user, cwd=self.folder, stdout=log, stderr=log)

        def ready():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            return self.answers()

        wait_until(ready, type(self).__name__)

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()
            self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Server):
    """The distribution's PostgreSQL, or the one in $STINT_TEST_POSTGRES_BIN. `stop` is a crash."""

    account = "postgres"
    stop_signal = signal.SIGQUIT

    def __init__(self, **settings):
        super().__init__()
        installed = sorted(glob.glob("/usr/lib/postgresql/*/bin"))
        self.programs = Path(os.environ.get("STINT_TEST_POSTGRES_BIN") or installed[-1])
        self.settings = {"fsync": "off", "max_connections": 200, "shared_buffers": "64MB", **settings}
        self.data = self.folder / "data"
        options = "-U postgres -A trust -E UTF8 --locale=C.UTF-8 --no-sync".split()
        self.call(self.programs / "initdb", "-D", self.data, *options)

    def url(self, database="postgres"):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def start(self):
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": self.folder}
        flags = [f"--{name}={value}" for name, value in {**settings, **self.settings}.items()]
        self.spawn(self.programs / "postgres", "-D", self.data, *flags)

    def answers(self):
        with contextlib.suppress(psycopg2.OperationalError):
            psycopg2.connect(self.url()).close()
            return True
        return False

    def environment(self):
        return {"STINT_TEST_POSTGRES": self.url()}


def main():
    kinds = [Postgres]
    if (Path(__file__).parent / "mariadb.py").exists() and not os.environ.get("STINT_TEST_WITHOUT_MARIADB"):
        kinds.append(importlib.import_module("support.mariadb").MariaDb)
    with contextlib.ExitStack() as stack:
        for kind in kinds:
            os.environ.update(stack.enter_context(kind()).environment())
        return subprocess.run(sys.argv[1:]).returncode


if __name__ == "__main__":
    sys.exit(main())
