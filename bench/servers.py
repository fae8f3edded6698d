"""The benchmarks' servers, on loopback, with durable commits."""
import contextlib
import glob
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Command

POSTGRES = Path(sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1])


def output(command: Command) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def psql(*statements: str, port: int = 0) -> Command:
    client = [str(POSTGRES / "psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", *(["-p", str(port)] if port else [])]
    return client + [word for statement in statements for word in ("-c", statement)]


def sql(*statements: str) -> str:
    return output(psql(*statements))


def postgres_url(port: int = 0) -> str:
    return f"postgres://postgres@127.0.0.1:{port or os.environ['PGPORT']}/postgres"


def mariadb(port: int, statements: str) -> Command:
    return ["mariadb", "--no-defaults", "-h127.0.0.1", f"-P{port}", "-uroot", "--local-infile", "-BNe", statements]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def serve(account: str | None, commands: Callable[[str, int], list[Command]]) -> Iterator[int]:
    """Runs `commands(folder, port)` in turn. The last is the server, and yields its port."""
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        probe.close()
        user = account if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        *set_up, last = commands(folder, port)
        for command in set_up:
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)
        server = subprocess.Popen(last, user=user, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            while not is_listening(port) and server.poll() is None:
                time.sleep(0.05)
            yield port
        finally:
            server.send_signal(3)
            server.wait()


@contextlib.contextmanager
def postgres_server() -> Iterator[None]:
    def commands(folder: str, port: int) -> list[Command]:
        settings = "-c shared_buffers=2GB -c max_wal_size=16GB -c checkpoint_timeout=1h -c autovacuum=off"
        return [
            f"{POSTGRES}/initdb -D data -U postgres -A trust -E UTF8 --locale=C.UTF-8".split(),
            f"{POSTGRES}/postgres -D data -p {port} -k {folder} -h 127.0.0.1 {settings}".split(),
        ]

    with serve("postgres", commands) as port:
        os.environ.update(PGHOST="127.0.0.1", PGPORT=str(port), PGUSER="postgres", PGDATABASE="postgres")
        os.environ.update(STINT_DATABASE_URL=postgres_url(), PGOPTIONS="-c client_min_messages=warning")
        while subprocess.run([POSTGRES / "pg_isready", "-q"]).returncode:
            time.sleep(0.05)
        yield


def mariadb_server() -> contextlib.AbstractContextManager[int]:
    def commands(folder: str, port: int) -> list[Command]:
        flags = f"--no-defaults --datadir={folder}/data --innodb-buffer-pool-size=2G --innodb-log-file-size=2G"
        return [
            f"mariadb-install-db {flags} --auth-root-authentication-method=normal".split(),
            f"/usr/sbin/mariadbd {flags} --socket={folder}/socket --bind-address=127.0.0.1 --port={port}".split(),
        ]

    return serve("mysql", commands)


def web_server(root: Path) -> contextlib.AbstractContextManager[int]:
    def commands(folder: str, port: int) -> list[Command]:
        paths = "".join(f"{kind}_temp_path {folder};" for kind in "client_body proxy fastcgi uwsgi scgi".split())
        server = f"listen 127.0.0.1:{port}; root {root}; location /sink {{ return 204; }}"
        site = f"sendfile on; access_log off; {paths} server {{ {server} }}"
        Path(folder, "conf").write_text(f"daemon off; pid {folder}/pid; events {{}} http {{ {site} }}")
        return [["/usr/sbin/nginx", "-e", "stderr", "-c", f"{folder}/conf"]]

    return serve(None, commands)


def distant_postgres(milliseconds: float) -> contextlib.AbstractContextManager[int]:
    """The same PostgreSQL, with this much added to each round trip."""

    def commands(folder: str, port: int) -> list[Command]:
        return [
            ["cc", "-O2", "-D_GNU_SOURCE", "-pthread", str(Path(__file__).with_name("delay.c")), "-o", "delay"],
            [f"{folder}/delay", str(port), os.environ["PGPORT"], str(int(milliseconds * 1000))],
        ]

    return serve(None, commands)
