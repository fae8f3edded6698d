from support.servers import Server


class PgBouncer(Server):
    """A pooler in transaction mode in front of one of the tests' PostgreSQL databases."""

    account = "postgres"

    def __init__(self, database, pool_size):
        super().__init__()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/{database.name}"
        (self.folder / "users").write_text('"postgres" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={database.server.port}\n"
            f"[pgbouncer]\nlisten_addr=127.0.0.1\nlisten_port={self.port}\nunix_socket_dir=\n"
            f"auth_type=trust\nauth_file=users\npool_mode=transaction\ndefault_pool_size={pool_size}\n"
        )

    def start(self):
        self.spawn("/usr/sbin/pgbouncer", "pgbouncer.ini")
