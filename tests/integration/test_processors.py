"""set, filter, check, select, drop, rename and lookup."""
import json

import pytest

ORDERS = "id,Unit Price,qty,note\n1,2.50,4,a\n2,-1.00,1,b\n3,,2,c\n4,9.99,0,d\n"


def process(stint, *processors, data=ORDERS, fields="{id: int, unit_price: decimal, qty: int}", code=0):
    stint.write("in.csv", data)
    items = "".join(f"  - {processor}\n" for processor in processors)
    stint.step(
        f"read: {{csv: in.csv, fields: {fields}}}\nprocess:\n{items}write: {{csv: out.csv}}\n"
        "skip: {limit: 5000, rejects: bad.jsonl}"
    )
    result = stint.run(code=code)
    return result.stderr if code else stint.read("out.csv").splitlines()


def causes(stint):
    return [json.loads(line)["cause"] for line in stint.read("bad.jsonl").splitlines()]


def test_set_runs_in_order_and_replaces_fields_in_place(stint):
    lines = process(stint, """set: {total: qty * unit_price, QTY: total > 5, kind: "'x'"}""", "drop: unit_price")
    assert lines[:2] == ["id,qty,note,total,kind", "1,true,a,10.00,x"]


def test_filter_drops_null_and_check_passes_it(stint):
    assert process(stint, "check: unit_price >= 0", "filter: qty <> 0", "select: id") == ["id", "1", "3"]
    assert causes(stint) == ["check failed: unit_price >= 0, where unit_price is -1.00"]
    assert process(stint, "filter: [unit_price >= 0, qty > 0]", "select: id") == ["id", "1"]


def test_rename_swaps_and_select_orders(stint):
    assert process(stint, "rename: {id: note, note: id}", "select: [id, note]")[:2] == ["id,note", "a,1"]


@pytest.mark.parametrize(
    "processor, message",
    [
        ("set: {kind: 'note'}", "YAML removes these quotes"),
        ("filter: note > 5", "give it a type under fields:"),
        ("filter: qty", "a condition"),
        ("select: [id, ntoe]", '"note"'),
        ("select: [id, ID]", "twice"),
        ("rename: {id: note}", "already"),
        ("drop: [id, unit_price, qty, note]", "leaves no field"),
    ],
)
def test_a_bad_processor_is_refused_at_its_line(stint, processor, message):
    errors = process(stint, processor, code=2)
    assert message in errors and "stint.yml:7:" in errors


def customers(database):
    database.run(
        "create table customers (id int, region varchar(5), name varchar(20))",
        "insert into customers values (1, 'eu', 'Ann'), (2, 'eu', 'Bo'), (2, 'us', 'Cy'), (null, 'eu', 'Di')",
    )


def look_up(stint, options, data="customer,region\n1,eu\n2,us\n7,eu\n,eu\n", code=0):
    return process(stint, f"{{{options}}}", data=data, fields="{customer: text}", code=code)


@pytest.mark.parametrize("mode", ["memory", "server"])
def test_a_miss_and_a_double_hit_are_bad_records(stint, database, mode):
    customers(database)
    lines = look_up(stint, f"lookup: customers, key: {{id: customer}}, fields: [name], mode: {mode}")
    assert lines == ["customer,region,name", "1,eu,Ann"]
    several, missing, null = causes(stint)
    assert "several rows" in several and 'no row for this record, where customer is "7"' in missing and "null" in null


@pytest.mark.parametrize("mode", ["memory", "server"])
def test_a_query_is_matched_on_a_compound_key_and_may_miss(stint, database, mode):
    customers(database)
    key = "key: {id: customer, region: region}"
    lines = look_up(stint, f"lookup: select * from customers -- all\n            , {key}, if_none: ok, mode: {mode}")
    assert lines[1:] == ["1,eu,Ann", "2,us,Cy", "7,eu,", ",eu,"]


def test_a_lookup_without_fields_only_tests_for_a_row(stint, sqlite):
    customers(sqlite)
    options = "lookup: customers, key: {id: customer}, fields: [], if_none: filter, if_many: first"
    assert look_up(stint, options) == ["customer,region", "1,eu", "2,us"]


def test_rows_beyond_the_memory_limit_are_asked_of_the_server(stint, postgres):
    postgres.run("create table big as select n as customer, 'n' || n as name from generate_series(1, 30000) n")
    keys = range(1, 30000, 11)
    data = "customer\n" + "".join(f"{key}\n" for key in keys)
    options = "lookup: big, key: [customer], fields: {label: name}, memory: 100KB"
    assert look_up(stint, options, data)[1:] == [f"{key},n{key}" for key in keys]
    assert "does not fit" in look_up(stint, options + ", mode: memory", data, code=2)


@pytest.mark.parametrize(
    "options, message",
    [
        ("lookup: nowhere, key: [region]", "no table nowhere"),
        ("lookup: customers, key: [region], fields: [nmae]", '"name"'),
        ("lookup: customers, key: {id: customer}", "would replace"),
        ("lookup: 'select * from customers where id = :customer', key: [region]", "matched by key:"),
    ],
)
def test_a_lookup_that_does_not_fit_is_refused(stint, sqlite, options, message):
    customers(sqlite)
    assert message in look_up(stint, options, code=2)
