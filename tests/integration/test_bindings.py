"""Every shape of service binding, against real servers that take TLS connections only."""
import json
import shutil
import subprocess
import types
from urllib.parse import quote

import pytest
from support.databases import PostgresDatabase
from support.mariadb import MariaDb, MariaDbDatabase
from support.servers import Postgres

PASSWORD = "p@ss/w+rd:%&?"
ESCAPED = quote(PASSWORD, safe="")
HOST = "127.0.0.1"


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """The server's certificate names 127.0.0.1 alone; `stranger` is an authority that signed nothing."""
    folder = tmp_path_factory.mktemp("certificates")
    signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:false"
    server = f"{signed} -addext subjectAltName=IP:{HOST}"
    for name, more in [("ca", ""), ("stranger", ""), ("server", server), ("certified", signed)]:
        request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} {more}"
        command = f"openssl {request} -keyout {name}.key -out {name}.crt"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return types.SimpleNamespace(**{path.name.replace(".", "_"): path.read_text() for path in folder.iterdir()})


def install(server, pem, settings):
    for setting, text in zip(settings, (pem.ca_crt, pem.server_crt, pem.server_key)):
        path = server.settings[setting] = server.folder / setting
        path.write_text(text)
        path.chmod(0o600)
        if server.user:
            shutil.chown(path, server.user)


@pytest.fixture(scope="module")
def tls_postgres(pem):
    server = Postgres(ssl="on")
    install(server, pem, ["ssl_ca_file", "ssl_cert_file", "ssl_key_file"])
    rules = ["host all postgres all trust", "hostssl all certified all cert", "hostssl all app all scram-sha-256"]
    (server.data / "pg_hba.conf").write_text("\n".join(rules))
    with server:
        database = PostgresDatabase(server)
        database.run(f"create user app superuser password '{PASSWORD}'", "create user certified superuser")
        database.run("create table seen (name text)")
        yield database


@pytest.fixture(scope="module")
def tls_mysql(pem):
    server = MariaDb(**{"local-infile": 0})  # As MySQL 8 has it.
    install(server, pem, ["ssl-ca", "ssl-cert", "ssl-key"])
    with server:
        database = MariaDbDatabase(server)
        for user, demand in [("app", "ssl"), ("certified", "x509")]:
            database.run(
                f"create user {user} identified by '{PASSWORD}' require {demand}", f"grant all on *.* to {user}"
            )
        database.run("create table seen (name text)")
        yield database


def shapes(database, pem):
    """Label, tags and credentials, as each broker gives them."""
    port, name, mysql = database.server.port, database.name, database.kind == "mysql"
    scheme = "mysql" if mysql else "postgresql"
    uri = f"{scheme}://app:{ESCAPED}@{HOST}:{port}/{name}"
    jdbc = f"jdbc:{scheme}://{HOST}:{port}/{name}?user=app&password={ESCAPED}"
    login = {"username": "app", "password": PASSWORD}
    parts = {"hostname": HOST, "port": port, "name": name, **login}
    client = {"sslrootcert": pem.ca_crt, "sslcert": pem.certified_crt, "sslkey": pem.certified_key}
    shared = [
        (
            f"csb-aws-{scheme}",
            ["aws", scheme],
            {**parts, "uri": uri, "jdbcUrl": f"{jdbc}&sslmode=require", "require_ssl": True},
        ),
        (
            f"csb-google-{scheme}",
            ["gcp"],
            {**parts, "hostname": "localhost", "username": "certified", "database": name, **client},
        ),
        (
            "aws-rds",
            ["database", "RDS"],
            {"uri": uri, "host": HOST, "port": str(port), "name": "app", "db_name": name, **login},
        ),
        (
            "user-provided",
            [scheme],
            {"host": HOST, "port": port, "database": name, "user": "app", "password": PASSWORD},
        ),
    ]
    if mysql:
        tanzu = {**parts, "uri": f"{uri}?reconnect=true", "jdbcUrl": f"{jdbc}&sslMode=VERIFY_IDENTITY"}
        return [*shared, ("p.mysql", ["mysql"], {**tanzu, "tls": {"cert": {"ca": pem.ca_crt}}})]
    sap = {
        "hostname": HOST,
        "port": str(port),
        "dbname": name,
        "uri": uri,
        "sslcert": pem.server_crt,
        "sslrootcert": pem.ca_crt,
    }
    tanzu = {
        "hosts": [f"{database.server.folder}/down", HOST],
        "port": port,
        "db": name,
        "user": "app",
        "password": PASSWORD,
    }
    return [*shared, ("postgresql-db", ["relational", "database"], sap), ("postgres", [], tanzu)]


def in_variable(_, label, tags, credentials):
    binding = {"name": "db", "binding_name": None, "label": label, "tags": tags, "credentials": credentials}
    return {"VCAP_SERVICES": json.dumps({label: [binding]})}


def in_file(stint, *shape):
    return {"VCAP_SERVICES_FILE_PATH": stint.write("vcap.json", in_variable(stint, *shape)["VCAP_SERVICES"])}


def in_folder(stint, label, tags, credentials):
    for key, value in {**credentials, "name": "db", "type": label, "label": label, "tags": tags}.items():
        stint.write(f"{label}/db/{key}", value if isinstance(value, str) else json.dumps(value))
    return {"SERVICE_BINDING_ROOT": stint.folder / label}


@pytest.fixture(params=["tls_postgres", "tls_mysql"])
def secured(request, stint):
    database = request.getfixturevalue(request.param)
    database.run("delete from seen")
    stint.step("read: {csv: in.csv}\nwrite: {table: seen}")
    stint.write("in.csv", "name\nhere\n")
    stint.env["STINT_LOG_LEVEL"] = "debug"
    return database


def test_every_shape_reaches_its_database_in_every_delivery(stint, secured, pem):
    launches = [(deliver, shape) for shape in shapes(secured, pem) for deliver in (in_variable, in_folder)]
    for count, (deliver, shape) in enumerate([*launches, (in_file, launches[0][1])], 1):
        log = stint.run(env=deliver(stint, *shape)).stderr
        assert PASSWORD not in log and ESCAPED not in log and "PRIVATE KEY" not in log
        assert secured.value("select count(*) from seen") == count


@pytest.mark.parametrize(
    "host, mode, authority",
    [
        ("localhost", "verify-full", "ca_crt"),
        (HOST, "verify-ca", "stranger_crt"),
        ("localhost", "verify-ca", "stranger_crt"),
        (HOST, "require", "stranger_crt"),
        (HOST, "verify-full", None),
        (HOST, "verify-ca", None),
    ],
)
def test_a_server_that_is_not_the_one_named_gets_nothing(stint, secured, pem, host, mode, authority):
    uri = f"{secured.kind}://app:{ESCAPED}@{host}:{secured.server.port}/{secured.name}?sslmode={mode}"
    credentials = {"uri": uri, "sslrootcert": authority and getattr(pem, authority)}
    assert "certificate" in stint.run(code=2, env=in_variable(stint, "user-provided", [], credentials)).stderr
    assert secured.rows("select * from seen") == []


@pytest.mark.parametrize(
    "parameters", ["sslrootcert=system", "sslmode=verify-ca", "sslmode=require&sslrootcert=system"]
)
def test_the_systems_authorities_vouch_only_for_the_host_that_is_named(stint, secured, pem, parameters):
    stint.env["SSL_CERT_FILE"] = stint.write("system.crt", pem.ca_crt)
    url = f"{secured.kind}://app:{ESCAPED}@{HOST}:{secured.server.port}/{secured.name}?{parameters}"
    stint.run(code=2, env={"DATABASE_URL": url.replace(HOST, "localhost")})
    assert secured.rows("select * from seen") == []
    stint.run(env={"DATABASE_URL": url})


def test_a_wrong_password_is_exit_2_and_is_not_shown(stint, secured):
    url = f"{secured.kind}://app:mistaken@{HOST}:{secured.server.port}/{secured.name}"
    assert "mistaken" not in stint.run(code=2, env={"DATABASE_URL": url}).stderr
    assert not (stint.folder / "stint.db").exists()


@pytest.mark.parametrize("demand", [{"require_ssl": True}, {"sslmode": "verify-full"}])
def test_tls_that_was_asked_for_is_not_dropped_for_a_server_without_it(stint, server_database, demand):
    stint.step("print: reached")
    binding = in_variable(stint, "user-provided", [], {"uri": stint.env.pop("STINT_DATABASE_URL"), **demand})
    assert "does not support" in stint.run(code=2, env=binding).stderr


def test_on_a_platform_only_jobs_that_need_no_database_run_unbound(stint):
    stint.env["VCAP_APPLICATION"] = "{}"
    stint.step("print: reached")
    assert stint.run().stdout == "reached\n"
    stint.step("sql: select 1")
    assert "cf bind-service" in stint.run(code=2).stderr
