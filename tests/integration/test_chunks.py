"""Each way of sending blocks gives the same rows, rejects and transactions."""
import contextlib
import json
import random

import pytest
from support.pgbouncer import PgBouncer


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("chunk", [299, 1000, 3001])
@pytest.mark.parametrize("kind", ["text", "inet"])
def test_each_chunk_is_one_transaction_whatever_its_size(stint, postgres, kind, chunk, pooled):
    postgres.run(f"create table items (id int, host {kind}, check (id <> 4321))")
    stint.write("in.csv", "id,host\n" + "".join(f"{n},10.0.0.{n % 250}\n" for n in range(10_000)))
    stint.step(
        f"chunk: {chunk}\nread: {{csv: in.csv}}\nwrite: {{table: items}}\nskip: {{limit: 1, rejects: bad.jsonl}}"
    )
    with contextlib.ExitStack() as servers:
        if pooled:
            stint.env["STINT_DATABASE_URL"] = servers.enter_context(PgBouncer(postgres, 2)).url
        stint.run()
    assert postgres.column("select id from items order by id") == [n for n in range(10_000) if n != 4321]
    assert json.loads(stint.read("bad.jsonl"))["line"] == 4323
    spans = postgres.rows("select min(id), max(id) from items group by xmin::text order by 1")
    whole = [(start, min(start + chunk, 10_000) - 1) for start in range(0, 10_000, chunk)]
    # The chunk with the refusal is cut into subtransactions.
    assert [span for span in spans if span[0] // chunk != 4321 // chunk] == [
        span for span in whole if span[0] // chunk != 4321 // chunk
    ]


LOAD = "chunk: 1000\nread: {csv: in.csv}\nwrite: {table: items}\n"


def test_a_chunk_goes_in_small_copies_unless_a_trigger_would_count_them(stint, postgres):
    postgres.run("create table items (id int)", "create table fired (n int)")
    stint.write("in.csv", "id\n" + "".join(f"{n}\n" for n in range(3000)))
    stint.step(LOAD)
    stint.run()
    assert postgres.column("select count(distinct cmin::text) from items group by xmin::text") == [16] * 3
    postgres.run(
        "create function note() returns trigger language plpgsql as 'begin insert into fired values (1); return null; end'",
        "create trigger note after insert on items for each statement execute function note()",
    )
    stint.run()
    assert (postgres.value("select count(*) from fired"), postgres.value("select count(*) from items")) == (3, 6000)


@pytest.mark.parametrize("place", [0, 62, 63, 944, 945, 999, *random.Random(1).sample(range(1000), 3)])
def test_a_refusal_in_any_of_the_small_copies_is_found_at_once(stint, postgres, place):
    refused = 1000 + place
    rule = "primary key" if place % 2 else "check (id > 0)"
    postgres.run(f"create table items (id int {rule}, filler text)")
    # Long rows fill the socket, so that replies come while some are still unsent.
    filler = "x" * (1500 if place % 3 else 1)
    stint.write(
        "in.csv", "id,filler\n" + "".join(f"{place % 2 if n == refused else n + 1},{filler}\n" for n in range(2000))
    )
    stint.step(LOAD + "skip: {limit: 1, rejects: bad.jsonl}")
    stint.run(env={"STINT_THREADS": 1})
    assert postgres.column("select id from items order by id") == [n + 1 for n in range(2000) if n != refused]
    assert json.loads(stint.read("bad.jsonl"))["line"] == refused + 2
    assert postgres.value("select rollback_count from BATCH_STEP_EXECUTION") == 2


def test_notices_between_the_small_copies_do_no_harm(stint, postgres):
    postgres.run(
        "create function loud(n int) returns boolean language plpgsql as $$begin raise notice '%', repeat('x', 3000); return true; end$$",
        "create table items (id int check (loud(id)))",
    )
    stint.write("in.csv", "id\n" + "".join(f"{n}\n" for n in range(2500)))
    stint.step(LOAD)
    stint.run()
    assert postgres.column("select id from items order by id") == list(range(2500))


def test_a_mysql_load_is_exact_while_it_tries_more_and_fewer_sessions(stint, mysql):
    mysql.run("create table items (id int, name text)")
    stint.write("in.csv", "id,name\n" + "".join(f"{n},name {n}\n" for n in range(150_000)))
    stint.step("chunk: 2000\nread: {csv: in.csv}\nwrite: {table: items}")
    stint.run()
    assert mysql.rows("select count(*), count(distinct id), max(id) from items") == [(150_000, 150_000, 149_999)]


def test_a_block_that_comes_out_a_record_short_is_not_written(stint, sqlite):
    sqlite.run("create table items (id int)")
    stint.write("in.csv", "id\n" + "".join(f"{n}\n" for n in range(30)))
    stint.step("chunk: 10\nread: {csv: in.csv}\nwrite: {table: items}")
    failed = stint.run(code=1, env={"STINT_THREADS": 1, "STINT_FAULT": "block.count:2:fail"})
    assert "in.csv:12: a block of 10 records came out as 9" in failed.stderr
    assert sqlite.column("select id from items order by id") == list(range(10))
    stint.run()
    assert sqlite.column("select id from items order by id") == list(range(30))


@pytest.mark.threads
def test_a_fault_in_one_block_ends_the_threads_that_read_later_ones(stint):
    lines = [f"{n},name {n}\n" for n in range(200_000)]
    lines[15_000] = '1,"two\nlines",too many\n'
    stint.write("in.csv", "id,name\n" + "".join(lines))
    assert "in.csv:15002: too many fields" in stint.run("init", "in.csv", code=3, env={"STINT_THREADS": 4}).stderr
