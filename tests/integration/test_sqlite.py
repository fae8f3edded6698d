"""What is particular to SQLite: column affinity and the one writer."""
import contextlib
import signal

import pytest


@pytest.mark.parametrize(
    "column, kept, altered",
    [
        ("decimal(30,2)", "1234567890123.45", "12345678901234567.89"),
        ("numeric", "9007199254740993", "92233720368547758070"),
        ("string", "7.5", "007"),
        ("json", '{"a": 1.10}', "1.10"),
        ("integer", "9223372036854775807", "9223372036854775808"),
    ],
)
def test_a_value_that_affinity_would_alter_is_a_bad_record(stint, sqlite, column, kept, altered):
    sqlite.run(f"create table t (v {column})")
    stint.write("in.csv", f"v\n{altered}\n{kept}\n")
    stint.step("read: {csv: in.csv, delimiter: '|'}\nwrite: {table: t}\nskip: {limit: 1, rejects: bad.jsonl}")
    stint.run()
    assert sqlite.column("select cast(v as text) from t") == [kept]
    assert altered in stint.read("bad.jsonl")


@pytest.mark.parametrize("clause, triggered", [("ignore", False), ("ignore", True), ("replace", True)])
def test_a_tables_own_conflict_clause_loses_no_record_uncounted(stint, sqlite, clause, triggered):
    sqlite.run(f"create table t (id integer primary key on conflict {clause})")
    if triggered:
        sqlite.run("create trigger noted after insert on t begin select 1; end")
    stint.write("in.csv", "id\n1\n1\n")
    stint.step("read: {csv: in.csv}\nwrite: {table: t}")
    assert "in.csv:3" in stint.run(code=3).stderr


def test_a_deferred_foreign_key_rejects_its_own_record(stint, sqlite):
    sqlite.run("create table p (id integer primary key)", "insert into p values (1)")
    sqlite.run("create table t (id int references p deferrable initially deferred)")
    stint.write("in.csv", "id\n1\n2\n1\n")
    stint.step("read: {csv: in.csv}\nwrite: {table: t}\nskip: {limit: 1}")
    stint.run()
    assert sqlite.column("select id from t") == [1, 1]


def test_an_expression_is_typed_by_all_its_rows(stint, sqlite):
    numbers = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000) select i from n"
    sqlite.run(f"create table t as {numbers}")
    stint.step("read:\n  query: select iif(i < 3000, i, 0.5) as v from t\nwrite: {csv: out.csv}")
    stint.run()
    assert stint.read("out.csv").split()[-2:] == ["2999", "0.5"]


def test_readers_writers_and_partitions_share_one_file(stint, sqlite):
    numbers = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000) select i from n"
    sqlite.run(f"create table source as {numbers}")
    for part in range(8):
        stint.write(f"in/{part}.csv", "i\n" + "".join(f"{n}\n" for n in range(part * 250 + 1, part * 250 + 251)))
    stint.step(
        """
        parallel:
          - {name: a, chunk: 100, read: {table: source}, write: {table: a, create: true}}
          - {name: b, read: {query: select i from source}, write: {table: b, create: true, mode: replace}}
          - name: c
            chunk: 50
            partition: {by: file, threads: 4}
            read: {csv: in/*.csv, fields: {i: int}}
            write: {table: c, create: true}
          - {name: d, sql: create table d as select i from source}
    """
    )
    stint.run(env={"STINT_THREADS": 4})
    assert {sqlite.value(f"select sum(i) from {table}") for table in "abcd"} == {2001000}


def test_a_wait_for_another_program_ends_with_its_lock_or_a_stop(stint, sqlite):
    stint.env["STINT_REPOSITORY_URL"] = "sqlite:repository.db"
    sqlite.run("create table t (id int)")
    stint.job(
        "jobs:\n  job:\n    steps:\n      - {name: a, print: started}\n"
        "      - {name: b, sql: insert into t values (1)}"
    )
    with contextlib.closing(sqlite.connect()) as other:
        other.execute("begin immediate")
        launch = stint.start()
        assert launch.stdout.readline() == b"started\n"
        launch.send_signal(signal.SIGTERM)
        stint.finish(launch, code=143)
        launch = stint.start()
    stint.finish(launch)
    assert sqlite.column("select id from t") == [1]


def test_reading_a_missing_file_names_it_and_creates_nothing(stint, sqlite):
    stint.step("read: {query: select * from t, connection: typo}\nwrite: {csv: out.csv}")
    assert "typo.db does not exist" in stint.run(code=2, env={"STINT_CONNECTION_TYPO": "sqlite:typo.db"}).stderr
    assert not list(stint.folder.glob("typo*"))


def test_a_script_that_counts_on_foreign_keys_being_off_deletes_nothing(stint, sqlite):
    sqlite.run("create table p (id integer primary key)", "create table t (id int references p on delete cascade)")
    sqlite.run("insert into p values (1)", "insert into t values (1)")
    stint.step("sql: pragma foreign_keys = off; drop table p")
    assert "set transaction: false" in stint.run(code=2).stderr
    stint.step("sql: pragma foreign_keys = off; drop table p\ntransaction: false")
    stint.run()
    assert sqlite.column("select id from t") == [1]


def test_a_misspelled_quoted_column_is_not_read_as_a_string(stint, sqlite):
    sqlite.run("create table t (name text)", "insert into t values ('a')")
    stint.step('read:\n  query: select "nmae" from t\nwrite: {csv: out.csv}')
    assert "nmae" in stint.run(code=2).stderr
