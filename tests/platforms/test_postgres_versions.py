"""The PostgreSQL suites on the oldest and the newest version that stint supports."""
import os
import subprocess
import sys

import pytest
from support.conda import passes, server_programs

SUITES = [
    f"tests/integration/test_{name}.py"
    for name in "chunks table_writer table_reader postgres_connection postgres_values repeated_keys formats_kept".split()
]
SUITES += [
    "tests/crash/test_kills.py::test_a_kill_at_one_point_loses_and_doubles_nothing",
    "tests/crash/test_connections.py::test_a_server_crash_that_moves_the_checkpoint_back_loses_nothing",
]


@pytest.fixture(scope="module", params=[13, 18])
def environment(request):
    with server_programs(f"postgresql-{request.param}", f"postgresql={request.param}") as programs:
        version = subprocess.check_output([programs / "postgres", "--version"], text=True)
        assert f" {request.param}." in version
        yield {**os.environ, "STINT_TEST_POSTGRES_BIN": str(programs), "STINT_TEST_WITHOUT_MARIADB": "1"}


def test_the_database_contract_holds(environment):
    output = passes(["make", "test-unit", "UNIT=postgres_contract/*"], environment)
    assert "Tested: 0 " not in output


def test_tables_are_written_read_and_resumed(environment):
    passes([sys.executable, "-m", "pytest", "-q", "-k", "not sqlite and not mysql", *SUITES], environment)
