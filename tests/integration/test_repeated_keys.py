"""Upserts on PostgreSQL in which a few keys come again and again."""
import csv
import io
import random

import psycopg2
import pytest
from support.tables import rejected_lines

TYPES = """
create type mood as enum ('happy', 'sad');
create domain small as int check (value < 90);
create table parent as select generate_series(0, 89) as n;
alter table parent add primary key (n);
"""
PARTITIONS = "; create table low partition of t for values from (0) to (3); create table high partition of t default"

# What follows `create table t (id int primary key, a int, `; then good and bad values for b.
TABLES = {
    "check": ("b int check (b < 90), check (a <> b))", ["1", "2", "3"], "95"),
    "failing check": ("b int check (100 / b > 0))", ["1", "2"], "0"),
    "check with a default": ("b int, c int default 90, check (b < c))", ["1"], "95"),
    "check of padding": ("b char(2) check (octet_length(b) = 2 and b not like 'x_'))", ["a", "b"], "x"),
    "check of the row": ("b int, check (t is not null))", ["1"], ""),
    "foreign key": ("b int references parent)", ["1", "1", "2"], "95"),
    "second key": ("b int unique)", [""] * 5 + ["1"], "1"),
    "index": ("b int); create index on t ((100 / b))", ["1"], "0"),
    "generated": ("b int, c int generated always as (100 / b) stored)", ["1"], "0"),
    "domain": ("b small)", ["1"], "95"),
    "enum": ("b mood)", ["happy", "sad"], "angry"),
    "json": ("b jsonb)", ["1", "[]"], "1e999999"),
    "partition's check": (
        f"b int) partition by range (id){PARTITIONS}; alter table low add check (b < 90)",
        ["1"],
        "95",
    ),
    "partition's null": (
        f"b int) partition by range (id){PARTITIONS}; alter table low alter b set not null",
        ["1"],
        "",
    ),
}


def upsert(stint, records):
    text = io.StringIO()
    csv.writer(text).writerows([("id", "a", "b"), *records])
    stint.write("in.csv", text.getvalue())
    stint.step("read: {csv: in.csv}\nwrite: {table: t, mode: upsert}\nskip: {limit: 999, rejects: rejects.jsonl}")
    stint.run()


@pytest.mark.parametrize("table", TABLES)
def test_a_record_that_a_later_one_overwrites_is_still_judged(stint, postgres, table):
    definition, good, bad = TABLES[table]
    postgres.run(TYPES, f"create table t (id int primary key, a int, {definition}")
    chance = random.Random(1)
    records = [(n % 4, n + 10, bad if n in (1, 30, 61) else chance.choice(good)) for n in range(80)]
    statement = (
        "insert into t (id, a, b) values (%s, %s, %s) on conflict (id) do update set a = excluded.a, b = excluded.b"
    )
    refused, connection = [], postgres.connect()
    for line, (key, a, b) in enumerate(records, 2):
        try:
            connection.cursor().execute(statement, (key, a, b or None))
        except psycopg2.DatabaseError:
            refused.append(line)
    connection.close()
    expected = postgres.rows("select * from t order by id")
    postgres.run("truncate t")
    upsert(stint, records)
    assert refused and (postgres.rows("select * from t order by id"), rejected_lines(stint)) == (expected, refused)


@pytest.mark.parametrize(
    "columns", ["b text)", "b int check (a >= 0))", "b int references parent)", "b int unique)", "b jsonb)"]
)
def test_a_row_is_not_written_again_for_each_of_its_records(stint, postgres, columns):
    postgres.run(TYPES, f"create table t (id int primary key, a int, {columns}")
    upsert(stint, [(n % 2, n, n % 2) for n in range(500)])
    assert postgres.rows("select id, a from t order by id") == [(0, 498), (1, 499)]
    places = postgres.column("select ctid::text from t")
    assert set(places) <= {"(0,1)", "(0,2)", "(0,3)", "(0,4)"}
