"""The sql writer, and the sql and assert tasklets."""
import json
import signal

import pytest


def steps(stint, *items, **job):
    named = [{"name": f"s{n}", **item} for n, item in enumerate(items)]
    stint.job(json.dumps({"jobs": {"job": {**job, "steps": named}}}))


@pytest.fixture
def items(database):
    database.run("create table items (id int primary key, name varchar(40))")
    return lambda: database.rows("select id, name from items order by id")


def test_the_writer_binds_fields_parameters_and_origins_as_values(stint, items):
    stint.write("in.csv", "Item Id,name\n1,');drop table items;--\n2,back\\\n")
    sql = "insert into items values (:item_id, :name)"
    more = 'insert into items values (:record.line + :base, :"Item Id")'
    read = {"csv": "in.csv", "fields": {"Item Id": "int"}}
    steps(stint, {"read": read, "write": [{"sql": sql}, {"sql": more}]}, params={"base": {"type": "int"}})
    stint.run("run", "base=10")
    assert items() == [(1, "');drop table items;--"), (2, "back\\"), (12, "1"), (13, "2")]


def test_the_writer_keeps_the_order_and_skips_refused_records_alone(stint, database):
    database.run("create table state (n bigint check (n >= 0))", "insert into state values (0)")
    amounts = [-(10**9) if n % 50 == 7 else n for n in range(200)]
    stint.write("in.csv", "amount\n" + "".join(f"{amount}\n" for amount in amounts))
    write = {"sql": "update state set n = (n * 31) % 1000003 + :amount"}
    read = {"csv": "in.csv", "fields": {"amount": "bigint"}}
    steps(stint, {"chunk": 20, "read": read, "write": write, "skip": {"limit": 4}})
    stint.run(env={"STINT_THREADS": 4})
    expected = 0
    for amount in (amount for amount in amounts if amount >= 0):
        expected = expected * 31 % 1000003 + amount
    assert database.value("select n from state") == expected


def test_a_script_hands_its_last_row_to_later_steps(stint, items):
    script = "begin; insert into items values (1, 'a;b'); -- one; two\ninsert into items values (2, :who); commit"
    steps(
        stint,
        {"sql": script},
        {"sql": "select count(*), min(name) from items", "into": ["total", "least"]},
        {"sql": "select id from items where id > :total", "into": "nothing"},
        {"assert": ":total = 2 and :nothing is null"},
        {"assert": "select count(*) = :total, max(id) > 1 from items"},
        {"print": "${total} ${least} ${steps.s0.written}"},
        params={"who": {}},
    )
    assert stint.run("run", "who=x'y").stdout == "2 a;b 2\n"
    assert items() == [(1, "a;b"), (2, "x'y")]


def test_a_script_file_fails_whole_at_its_line(stint, items):
    lines = ["\ufeff-- Größe", "insert into items values (1, 'a');", "", "insert into items", "values (1, 'b');"]
    stint.write("load.sql", "\r\n".join(lines))
    steps(stint, {"sql": {"file": "load.sql"}})
    assert "load.sql:4: " in stint.run(code=3).stderr
    assert items() == []


def test_a_script_takes_effect_once_whenever_the_launch_is_killed(stint, database):
    database.run("create table state (n int)", "insert into state values (0)")
    steps(stint, {"sql": "update state set n = n + 1"})
    for count, point in enumerate(["commit.before", "commit.after"], 1):
        stint.run(env={"STINT_RUN_KEY": point, "STINT_FAULT": f"{point}:1:kill"}, code=-signal.SIGKILL)
        stint.run(env={"STINT_RUN_KEY": point})
        assert database.value("select n from state") == count


def test_without_a_transaction_a_script_commits_as_it_goes(stint, database, items):
    tidy = "optimize table items" if database.kind == "mysql" else "vacuum"
    script = f"insert into items values (1, 'a'); {tidy}; begin; delete from items; rollback; select * from absent"
    steps(stint, {"sql": script, "transaction": "false"})
    assert "absent" in stint.run(code=2).stderr
    assert items() == [(1, "a")]


def test_a_batched_delete_repeats_until_no_rows(stint, database, items):
    database.run("insert into items values (1, 'a'), (2, 'b'), (3, 'c')")
    purge = "delete from items where id in (select id from (select id from items limit 2) few)"
    steps(stint, {"sql": purge, "repeat": {"until": "no_rows"}})
    stint.run()
    assert items() == []


def test_a_procedure_that_commits_is_reported(stint, server_database):
    body = "language plpgsql as $$ begin commit; end $$"
    if server_database.kind == "mysql":
        body = "begin commit; start transaction; end"
    steps(stint, {"sql": f"create procedure sneaky() {body}"}, {"sql": "call sneaky()"})
    assert "set transaction: false" in stint.run(code=2).stderr


def test_work_in_a_transaction_that_nothing_commits_is_no_success(stint, database, items):
    script = "savepoint a; insert into items values (1, 'a')"
    if database.kind == "mysql":
        script = "create procedure p() begin start transaction; insert into items values (1, 'a'); end; call p()"
    steps(stint, {"sql": script, "transaction": "false"})
    stint.run(code=2)
    assert items() == []


def test_a_change_of_search_path_and_zone_ends_with_its_step(stint, postgres):
    postgres.run("create schema other")
    hour = "extract(hour from timestamptz '2024-01-01 00:00Z') as hour"
    steps(
        stint,
        {"sql": f"set search_path = other; create table a as select {hour}"},
        {"sql": f"create table b as select {hour}", "transaction": "false"},
        timezone="Asia/Tokyo",
    )
    stint.run()
    assert postgres.rows("select * from other.a, public.b") == [(9, 9)]


@pytest.mark.parametrize(
    "step, part",
    [
        ({"sql": "select 1; commit; select 2"}, "transaction: false"),
        ({"sql": "begin; select 1", "transaction": "false"}, "no COMMIT"),
        ({"sql": "select :absent"}, "absent"),
        ({"sql": "select 'a"}, "not closed"),
        ({"sql": "select 1", "file": "a.sql"}, "either"),
        ({"assert": "select true; select false"}, "one query"),
        ({"assert": "1 +"}, "stint.yml:1:"),
        ({"read": {"csv": "a.csv"}, "write": {"sql": "select 1; select 2"}}, "one statement"),
    ],
)
def test_bad_sql_is_refused_before_anything_runs(stint, step, part):
    steps(stint, {"print": "started"}, step)
    result = stint.run(code=2)
    assert part in result.stderr and not result.stdout


@pytest.mark.parametrize(
    "step, code, part",
    [
        ({"assert": "select 1 = 1, 1 = 2 as balanced", "message": "books"}, 3, "column 2 (balanced) is false"),
        ({"assert": "select null = 1"}, 3, "is null"),
        ({"assert": "select true where 1 = 2"}, 3, "no row"),
        ({"assert": "select 5"}, 2, "not a condition"),
        ({"assert": "1 > 2", "message": "books"}, 3, "books: 1 > 2"),
        ({"sql": "select 1 union select 2", "into": "one"}, 3, "gave several rows"),
        ({"sql": "select 1, 2", "into": "one"}, 2, "2 columns"),
    ],
)
def test_a_result_that_does_not_hold_says_why(stint, step, code, part):
    steps(stint, step)
    assert part in stint.run(code=code).stderr


@pytest.mark.parametrize("step, complaint", [("into", "several rows"), ("assert", "more than 100000 rows")])
def test_a_result_too_long_to_hold_is_refused_as_it_arrives(stint, database, step, complaint):
    database.run("create table n (i int)", "insert into n values " + ", ".join(f"({i})" for i in range(1000)))
    query = "select a.i >= 0 from n a, n b, n c"
    steps(stint, {"sql": query, "into": "value"} if step == "into" else {"assert": query})
    assert complaint in stint.run(code=3).stderr
