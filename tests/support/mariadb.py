"""The distribution's MariaDB, or the MySQL in $STINT_TEST_MYSQL_BIN, and an empty database on it for one test."""
import contextlib
import os
import shutil
import uuid
from pathlib import Path

import pymysql

from support.databases import Database
from support.servers import Server


class MariaDb(Server):
    """Its defaults are as lax as a server's can be: latin1, no strict mode, another time zone. `stop` is a crash."""

    account = "mysql"

    def __init__(self, **settings):
        super().__init__()
        self.settings = {
            "datadir": self.folder / "data",
            "tmpdir": self.folder,
            "character-set-server": "latin1",
            "sql-mode": "",
            "default-time-zone": "+03:00",
            "innodb-buffer-pool-size": "64M",
            "innodb-flush-log-at-trx-commit": 2,
            "innodb-file-per-table": 0,
            "innodb-use-native-aio": 0,
            "performance-schema": 0,
            "max-connections": 200,
            "local-infile": 1,
            **settings,
        }
        if programs := os.environ.get("STINT_TEST_MYSQL_BIN"):
            self.program = Path(programs) / "mysqld"
            self.settings.update({"mysqlx": 0, "auto-generate-certs": 0, "disable-log-bin": 1})
            self.call(self.program, *self.flags(), "--initialize-insecure")
        else:
            self.program = shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
            self.settings = {"debug-no-sync": 1, "innodb-log-file-size": "16M", **self.settings}
            self.call("mariadb-install-db", *self.flags(), "--skip-test-db", "--auth-root-authentication-method=normal")

    def flags(self):
        return ["--no-defaults", *(f"--{name}={value}" for name, value in self.settings.items())]

    def url(self, database="mysql"):
        return f"mysql://root@127.0.0.1:{self.port}/{database}"

    def start(self):
        address = [f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={self.folder}/socket"]
        self.spawn(self.program, *self.flags(), *address)

    def connect(self, database=None):
        """Reads "name" and || as PostgreSQL does, so that tests can share their SQL."""
        return pymysql.connect(
            unix_socket=str(self.folder / "socket"),
            user="root",
            database=database,
            charset="utf8mb4",
            autocommit=True,
            sql_mode="STRICT_ALL_TABLES,ANSI_QUOTES,PIPES_AS_CONCAT",
            init_command="set time_zone = '+00:00'",
        )

    def answers(self):
        with contextlib.suppress(pymysql.OperationalError):
            self.connect().close()
            return True
        return False

    def environment(self):
        return {"STINT_TEST_MARIADB": self.url()}


class MariaDbDatabase(Database):
    kind = "mysql"

    def __init__(self, server):
        self.server = server
        self.name = None
        name = f"test_{uuid.uuid4().hex}"
        self.run(f"create database {name} character set utf8mb4 collate utf8mb4_bin")
        self.name = name
        self.url = server.url(name)

    def connect(self):
        return self.server.connect(self.name)

    def drop(self):
        name, self.name = self.name, None
        for session in self.column(f"select id from information_schema.processlist where db = '{name}'"):
            with contextlib.suppress(pymysql.MySQLError):
                self.run(f"kill {session}")
        self.run(f"drop database {name}")
