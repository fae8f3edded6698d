import itertools
import signal
import socket
import subprocess
from urllib.parse import quote

import pytest
from support.databases import PostgresDatabase
from support.pgbouncer import PgBouncer
from support.proxy import CuttingProxy
from support.servers import Postgres, free_port

PASSWORD = "correct-horse-battery"


def copy_one_row(stint, url, code=0):
    stint.write("in.csv", "n\n1\n")
    stint.step("read: {csv: in.csv}\nwrite: {table: t, create: true, connection: target}\nretry: {limit: 0}")
    return stint.run(code=code, env={"STINT_CONNECTION_TARGET": url, "STINT_LOG_LEVEL": "debug"}).stderr


@pytest.fixture(scope="module")
def guarded():
    """A server that lets `certified` in with a certificate, and `person` with a password."""
    server = Postgres(
        password_encryption="scram-sha-256",
        ssl="on",
        ssl_cert_file="../server.crt",
        ssl_key_file="../server.key",
        ssl_ca_file="../client.crt",
    )
    for name, subject in [("server", "localhost"), ("client", "certified")]:
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split()
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt", "-subj", f"/CN={subject}"]
        subprocess.run(request + files, check=True, user=server.user, cwd=server.folder, capture_output=True)
    rules = ["host all postgres all trust", "hostssl all certified all cert", "host all person all scram-sha-256"]
    (server.data / "pg_hba.conf").write_text("\n".join(rules) + "\n")
    with server:
        database = PostgresDatabase(server)
        database.run("create role certified login superuser", f"create role person login password '{PASSWORD}'")
        yield database


def tls_url(database, host="localhost", root="server.crt"):
    files = {"sslrootcert": root, "sslcert": "client.crt", "sslkey": "client.key"}
    texts = "".join(
        f"&{key}={quote((database.server.folder / name).read_text(), safe='')}" for key, name in files.items()
    )
    return f"postgres://certified@{host}:{database.server.port}/{database.name}?sslmode=verify-full{texts}"


def test_certificates_may_be_given_as_text(stint, guarded):
    assert "PRIVATE KEY" not in copy_one_row(stint, tls_url(guarded))
    assert guarded.value("select tableowner from pg_tables where tablename = 't'") == "certified"


@pytest.mark.parametrize("chunk", ["", "chunk: 1000"])
def test_many_rows_pass_through_tls(stint, guarded, chunk):
    guarded.run("drop table if exists a, b")
    guarded.run("create table a as select g as id, repeat('x', 400) as filler from generate_series(1, 16000) g")
    guarded.run("alter table a add primary key (id)" if chunk else "select")
    stint.step(f"read: {{table: a}}\nwrite: {{table: b, create: true}}\n{chunk}")
    stint.run(env={"STINT_DATABASE_URL": tls_url(guarded)})
    assert guarded.value("select count(distinct id) from b") == 16000


@pytest.mark.parametrize("fault", [{"host": "127.0.0.1"}, {"root": "client.crt"}])
def test_a_server_that_cannot_be_verified_is_refused(stint, guarded, fault):
    assert "certificate" in copy_one_row(stint, tls_url(guarded, **fault), code=2)


def test_required_tls_never_falls_back(stint, postgres):
    assert "SSL" in copy_one_row(stint, f"{postgres.url}?sslmode=require", code=2)


@pytest.mark.parametrize(
    "user, database, complaint",
    [
        (f"person:wrong-{PASSWORD}", "postgres", "password authentication failed"),
        ("person", "postgres", "no password"),
        (f"person:{PASSWORD}", "missing", "does not exist"),
    ],
)
def test_bad_credentials_are_a_usage_error(stint, guarded, user, database, complaint):
    stderr = copy_one_row(stint, f"postgres://{user}@127.0.0.1:{guarded.server.port}/{database}", code=2)
    assert complaint in stderr and PASSWORD not in stderr


def test_an_unreachable_server_is_an_error_of_the_surroundings(stint):
    assert "refused" in copy_one_row(stint, f"postgres://postgres@127.0.0.1:{free_port()}/postgres", code=1)


def test_hosts_that_refuse_or_never_answer_are_passed_over(stint, postgres):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        hosts = f"127.0.0.1:{mute.getsockname()[1]},127.0.0.1:{free_port()},127.0.0.1"
        stint.env["STINT_DATABASE_URL"] = "sqlite:repository.db"
        copy_one_row(stint, postgres.url.replace("127.0.0.1", hosts) + "?connect_timeout=1")
    assert postgres.value("select count(*) from t") == 1


def test_a_stop_ends_the_wait_for_a_server_that_never_answers(stint):
    stint.step("sql: select 1\nconnection: mute")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgres://postgres@127.0.0.1:{mute.getsockname()[1]}/postgres?connect_timeout=600"
        launch = stint.start(env={"STINT_CONNECTION_MUTE": url})
        with mute.accept()[0]:
            launch.send_signal(signal.SIGTERM)
            stint.finish(launch, 143)


def test_a_launch_with_nothing_to_do_does_not_wait_for_its_second_session(stint, postgres):
    stint.write("in.csv", "n\n1\n")
    stint.step("read: {csv: in.csv}\nwrite: {table: t, create: true}")
    stint.env["STINT_RUN_KEY"] = "once"
    stint.run()
    proxy = CuttingProxy(postgres.url, b"never", 1, "before")
    relay, clients = proxy.relay, itertools.count()
    proxy.relay = lambda client: proxy.abandoned.append(client) if next(clients) else relay(client)
    with proxy:
        assert "complete already" in stint.run(env={"STINT_DATABASE_URL": f"{proxy.url}?connect_timeout=600"}).stderr
    assert next(clients) == 2


def test_the_schema_holds_with_and_without_a_pooler_and_stays_ours(stint, postgres):
    postgres.run("create schema direct", "create schema pooled")
    copy_one_row(stint, f"{postgres.url}?currentSchema=direct")
    with PgBouncer(postgres, 1) as pooler:
        stint.env["STINT_DATABASE_URL"] = "sqlite:repository.db"
        copy_one_row(stint, f"{pooler.url}?currentSchema=pooled")
        direct, postgres.url = postgres.url, pooler.url
        assert postgres.value("select current_schema") == "public"
        postgres.url = direct
    assert postgres.value("select count(*) from direct.t, pooled.t") == 1
