"""The manual's examples, taken from its pages and run as they stand."""
import json
import re
import textwrap

import pytest
from support.stint import ROOT

ORDERS = "order_id,quantity,unit_price\n1,2,600.00\n2,0,1.00\n3,x,1.00\n"


def example(page, mark):
    """The one YAML block of the page that holds `mark`."""
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    [block] = [block for block in blocks if mark in block]
    return block


def under(key, text):
    return f"{key}:\n{textwrap.indent(text, '  ')}\n"


def as_step(text):
    return under("steps", "- name: step\n" + textwrap.indent(text, "  "))


def write_job(stint, keys, params='{day: {type: date, default: 2024-03-01}, region: {default: "east"}}'):
    stint.job(under("jobs", under("job", (f"params: {params}\n" if params else "") + keys)))


def records(output):
    return [json.loads(line, parse_float=str) for line in output.splitlines()]


def test_the_first_job_and_the_commands_for_writing_one(stint, sqlite):
    stint.job(example("job-file", "importOrders"))
    stint.write("inbox/orders-2024-03-01.csv", ORDERS)
    stint.run("validate")
    stint.run("validate", "--connect", "day=2024-03-01")
    assert "1200.00" in stint.run("preview", "day=2024-03-01").stdout
    assert "1 orders loaded" in stint.run("day=2024-03-01").stderr
    assert sqlite.rows("select total, loaded_for from orders") == [(1200, "2024-03-01")]
    assert records(stint.read("rejects-2024-03-01.jsonl"))[0]["line"] == 4


def test_parameters_and_slots(stint):
    shown = as_step("print: ${region} ${day} ${batch}")
    write_job(stint, "every: day\n" + example("job-file", "API_TOKEN") + shown, params=None)
    late = {"STINT_SCHEDULED_FOR": "2024-03-01T23:30:00Z", "API_TOKEN": "s3cret"}
    assert stint.run("region=east", env=late).stdout == "east 2024-02-29 5000\n"
    stint.job(example("instances", "nightly") + textwrap.indent(as_step("print: ${day}"), " " * 4))
    assert stint.run(env=late).stdout == "2024-03-01\n"


def test_shared_steps_and_connections(stint, sqlite):
    stint.job(example("job-file", "use: load"))
    stint.write("orders.csv", "id\n1\n")
    sqlite.run("create table orders (id int)")
    stint.run(env={"WAREHOUSE_URL": sqlite.url})
    assert sqlite.column("select id from orders") == [1, 1]


@pytest.mark.parametrize("bad, code, refreshed", [(0, 0, 1), (1, 0, 1), (11, 143, 0), (101, 3, 0)])
def test_transitions(stint, postgres, bad, code, refreshed):
    postgres.run("create table orders (id int)", "create table totals (n int)")
    postgres.run("create procedure refresh_totals() language sql as 'insert into totals values (1)'")
    stint.write("orders.csv", "id\n1\n" + "x\n" * bad)
    write_job(stint, example("flow", "COMPLETED: summarise"))
    stint.run(code=code)
    assert postgres.value("select count(*) from totals") == refreshed


def test_partitions_by_file(stint, sqlite):
    sqlite.run("create table people (id int)")
    for n in (1, 2):
        stint.write(f"input/{n}.csv", f"id\n{n}\n")
    write_job(stint, under("steps", example("flow", "by: file")))
    stint.run()
    assert sqlite.value("select sum(id) from people") == 3


READERS = {
    "overpunch": (
        "accounts.txt",
        "A-1             00000000125}BERN\n",
        {"ref": "A-1", "balance": "-12.50", "branch": "BERN"},
    ),
    "TOTAL": ("sales.csv", "item,amount\ntea,1.50\nTOTAL,1.50\n", {"item": "tea", "amount": "1.50"}),
    "LIT": (
        "orders.txt",
        "HEA,7,2024-03-01\nLIT,tea,2\nFOT,3.00\n",
        {"id": "7", "day": "2024-03-01", "items": [{"sku": "tea", "quantity": 2}], "total": "3.00"},
    ),
}


@pytest.mark.parametrize("mark", READERS)
def test_readers(stint, mark):
    name, content, record = READERS[mark]
    stint.write(name, content)
    write_job(stint, as_step(example("reading-files", mark) + 'write: {jsonl: "-"}'))
    assert records(stint.run().stdout) == [record]


@pytest.mark.parametrize("total, code, rows", [(1250, 0, [("R1", 12.5, "B0000001")]), (1251, 3, [])])
def test_a_trailers_total_is_checked(stint, sqlite, total, code, rows):
    sqlite.run("create table payments (ref text, amount decimal(12,2), batch text)")
    stint.write("settlement.txt", f"HB0000001\nD{'R1':16}{1250:012}\nT{total:014}\n")
    write_job(stint, as_step(example("reading-files", "settlement.txt")))
    stint.run(code=code)
    assert sqlite.rows("select * from payments") == rows


WRITERS = {
    "trades.xml": ("trades.xml", r'<trades>\s*<trade id="7">.*<amount>-12.50</amount>'),
    "overpunch": ("payments.txt", r"^R1 {14}2024032500000000125}\n$"),
    "trailer_line": ("payments.txt", r"^H\d{8} *\n R1 {14}-00000001250\nT00000001-00000000001250 *\n$"),
}


@pytest.mark.parametrize("mark", WRITERS)
def test_writers(stint, mark):
    name, pattern = WRITERS[mark]
    stint.write("in.csv", "id,ref,due,amount\n7,R1,2024-03-25,-12.50\n")
    read = 'read: {csv: in.csv, fields: {due: date, amount: "decimal(10,2)"}}\n'
    write_job(stint, as_step(read + example("writing-files", mark)))
    stint.run()
    assert re.search(pattern, stint.read(name), re.DOTALL)


PROCESSORS = {
    ("processors", "lower(trim"): {"email": "a@b.c", "total": "1200.00", "large": True, "source": "shop"},
    ("processors", "cannot be billed"): {"customer": "Ada"},
    ("processors", "rename"): {"order_id": "1", "quantity": "3", "total": "5"},
    ("processors", "lookup"): {"customer_name": "Ada", "tier": 2, "rate": "1.10"},
    ("expressions", "interval"): {"size": "large", "due": "2024-04-01"},
}


@pytest.mark.parametrize("page, mark", PROCESSORS)
def test_processors(stint, postgres, page, mark):
    postgres.run(
        "create table customers as select 9 as id, 'Ada' as name, 2 as tier",
        "create table rates as select 'USD' as currency, 1.10 as rate, date '2024-03-01' as day",
    )
    columns = {"email": " A@b.c", "unit_price": "600.00", "customer": "Ada", "customer_id": "9", "currency": "USD"}
    columns |= {"qty": "3", "Order No": "1", "note": "", "total": "5"} if mark == "rename" else {"quantity": "2"}
    stint.write("in.csv", ",".join(columns) + "\n" + ",".join(columns.values()) + "\n")
    types = "{}" if mark == "rename" else '{quantity: int, unit_price: "decimal(10,2)"}'
    process = under("process", example(page, mark))
    write_job(stint, as_step(f'read: {{csv: in.csv, fields: {types}}}\n{process}write: {{jsonl: "-"}}'))
    [record] = records(stint.run().stdout)
    assert PROCESSORS[page, mark].items() <= record.items()


def test_sql_steps(stint, postgres):
    postgres.run(
        "create table orders as select date '2024-02-29' + n as day from generate_series(0, 2) n",
        "create table old_orders (like orders)",
        "create table events as select n as id, date '2024-01-01' as day from generate_series(1, 10001) n",
        "create table accounts as select 1 as id, 10.00 as balance",
        "create table ledger as select 1 as debit, 1 as credit, date '2024-03-01' as day",
    )
    stint.write("migrate.sql", "alter table orders add note text;")
    stint.write("payments.csv", "account,amount\n1,2.50\n")
    load = "- name: load\n" + textwrap.indent(example("sql", "payments.csv"), "  ")
    shown = "- name: show\n  print: ${order_count} ${last_day}\n"
    write_job(stint, under("steps", load + example("sql", "archive") + example("sql", "balanced") + shown))
    assert stint.run().stdout == "2 2024-03-02\n"
    assert postgres.rows("select balance, (select count(*) from events) from accounts") == [(12.5, 0)]


TABLE_READERS = {"columns:": [1], "group by": [5], "lag:": [1, 2], "customer_id": [1, 2]}


@pytest.mark.parametrize("mark", TABLE_READERS)
def test_table_readers(stint, postgres, mark):
    postgres.run(
        "create table orders (id int primary key, region text, total int, day date, customer_id int, updated_at date)",
        "insert into orders values (1, 'east', 5, '2024-03-01', 1, '2024-03-01')",
        "insert into orders values (2, 'west', 7, '2024-03-02', 9, '2024-03-02')",
    )
    write_job(stint, as_step(example("tables", mark) + "write: {table: copied, create: true}"))
    stint.run()
    assert (
        postgres.column(f"select {'total' if mark == 'group by' else 'id'} from copied order by 1")
        == TABLE_READERS[mark]
    )


def test_table_writers(stint, postgres):
    postgres.run(
        "create schema archive",
        "create table orders as select 'a@b.c' as email, 'Ada' as name, 'Bern' as city, 2 as tier",
        "create table customers (email text unique, name text, city text, tier int)",
        "insert into customers values ('a@b.c', 'A', 'Rome', 1)",
    )
    upsert = "- name: upsert\n  read: {table: archive.orders}\n" + textwrap.indent(example("tables", "update:"), "  ")
    write_job(stint, under("steps", example("tables", "archive.orders") + upsert))
    stint.run(env={"STINT_CONNECTION_SHOP": postgres.url})
    assert postgres.rows("select * from customers") == [("a@b.c", "Ada", "Bern", 1)]
