import pytest
from support.databases import PostgresDatabase, SqliteDatabase
from support.mariadb import MariaDb, MariaDbDatabase
from support.servers import Postgres
from support.stint import Stint


@pytest.fixture
def stint(tmp_path):
    return Stint(tmp_path)


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres(stint, postgres_server):
    """An empty database, bound as stint's default; so are the two below."""
    database = stint.use(PostgresDatabase(postgres_server))
    yield database
    database.drop()


@pytest.fixture(scope="session")
def mysql_server():
    with MariaDb() as server:
        yield server


@pytest.fixture
def mysql(stint, mysql_server):
    database = stint.use(MariaDbDatabase(mysql_server))
    yield database
    database.drop()


@pytest.fixture
def sqlite(stint):
    return stint.use(SqliteDatabase(stint.folder / "test.db"))


@pytest.fixture(params=["postgres", "sqlite", "mysql"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgres", "mysql"])
def server_database(request):
    """A database that is reached over the network."""
    return request.getfixturevalue(request.param)
