"""The readers of files, from the job file to the output. tests/unit/readers has their finer points."""
import gzip
import json
import signal

import pytest
from support.stint import ROOT

CASES = ROOT / "tests/cases/csv"
GOOD = sorted(path.stem for path in CASES.glob("*.jsonl"))
BAD = sorted(path.stem for path in CASES.glob("*.error"))


def records(text):
    return [list(json.loads(line).items()) for line in text.split("\n") if line]


def reader(case):
    options = CASES / f"{case}.options"
    lines = options.read_text().splitlines() if options.exists() else []
    return "{" + ", ".join([f"csv: {CASES / case}.csv", *lines]) + "}"


def run_cases(stint, writer):
    steps = (f"      - {{name: {case}, read: {reader(case)}, write: {writer % case}}}\n" for case in GOOD)
    stint.job("jobs:\n  cases:\n    steps:\n" + "".join(steps))
    stint.run()
    return {case: records((CASES / f"{case}.jsonl").read_text()) for case in GOOD}


def test_each_case_gives_its_records_as_json_lines(stint):
    expected = run_cases(stint, "{jsonl: %s.jsonl}")
    assert {case: records(stint.read(f"{case}.jsonl")) for case in GOOD} == expected


def test_each_case_gives_its_rows_in_postgres(stint, postgres):
    for case, expected in run_cases(stint, "{table: %s, create: true}").items():
        assert postgres.rows(f"select * from {case} order by ctid") == [tuple(v for _, v in row) for row in expected]


@pytest.mark.parametrize("writer", ["{jsonl: out.jsonl}", "{table: loaded, create: true}"])
@pytest.mark.parametrize("case", BAD)
def test_each_bad_case_fails_with_its_line_and_cause(stint, request, case, writer):
    if "table" in writer:
        request.getfixturevalue("postgres")
    line, cause = (CASES / f"{case}.error").read_text().strip().removeprefix("line ").split(": ")
    stint.step(f"read: {reader(case)}\nwrite: {writer}")
    log = stint.run(code=3).stderr
    assert f"{case}.csv:{line}: " in log and cause.removesuffix(" at end of file") in log


FORMATS = {
    "csv": ("", "id,name\n", "{0},é{0}\n", ""),
    "fixed": (", fields: {id: {width: 3}, name: {width: 4}}", "", "{0:<3}é{0:<3}\n", ""),
    "jsonl": ("", "", '{{"id":{0},"name":"é{0}"}}\n', ""),
    "json": (", records: items", '{"items":[{"id":0,"name":"é0"}', ',{{"id":{0},"name":"é{0}"}}', "]}"),
    "xml": ("", "<all>", '<r id="{0}"><name>é{0}</name></r>', "</all>"),
}


def write_sample(stint, kind):
    options, start, record, end = FORMATS[kind]
    text = start + "".join(record.format(number) for number in range(1, 100)) + end
    stint.write("in.gz", gzip.compress(text.encode()))
    stint.step(f"read: {{{kind}: in.gz{options}}}\nwrite: {{table: loaded, create: true}}\nchunk: 7")
    return [(str(number), f"é{number}") for number in range(kind != "json", 100)]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_killed_launch_resumes_without_loss_or_doubling(stint, sqlite, kind):
    expected = write_sample(stint, kind)
    stint.run(code=-signal.SIGKILL, env={"STINT_FAULT": "commit.after:5:kill"})
    assert 0 < sqlite.value("select count(*) from loaded") < 99
    stint.run()
    assert sqlite.rows("select id, name from loaded order by rowid") == expected


def test_a_read_that_fails_for_a_moment_is_retried(stint, sqlite):
    stint.write("in.csv", "n\n" + "".join(f"{number}\n" for number in range(200_000)))
    stint.step("read: {csv: in.csv, fields: {n: int}}\nwrite: {table: loaded, create: true}")
    stint.run(env={"STINT_FAULT": "file_reader.read:4:fail"})
    assert sqlite.rows("select count(*), count(distinct n) from loaded") == [(200_000, 200_000)]


def test_the_bad_line_may_be_mended_but_not_one_that_was_loaded(stint, sqlite):
    stint.step("read: {csv: in.csv, fields: {n: int}}\nwrite: {table: loaded, create: true}\nchunk: 2")
    stint.write("in.csv", "n\n1\n2\nthree\n4\n")
    assert 'in.csv:4: field "n": ' in stint.run(code=3).stderr
    stint.write("in.csv", "n\n1\n20\n3\n4\n")
    assert "changed" in stint.run(code=3).stderr
    assert sqlite.column("select n from loaded") == [1, 2]
    stint.write("in.csv", "n\n1\n2\n3\n4\n")
    stint.run()
    assert sqlite.column("select n from loaded") == [1, 2, 3, 4]


def test_a_cut_off_archive_fails_the_step(stint):
    text = "n\n" + "".join(f"{number}\n" for number in range(50_000))
    stint.write("in.csv.gz", gzip.compress(text.encode())[:-500])
    stint.step("read: {csv: in.csv.gz}\nwrite: {csv: out.csv}\nskip: {limit: 10}")
    assert "in.csv.gz" in stint.run(code=3).stderr
    assert not (stint.folder / "out.csv").exists()


def test_standard_input_is_a_file(stint):
    stint.step("read: {csv: '-'}\nwrite: {jsonl: '-'}")
    assert stint.run(input=b"a;b\n1;2\n").stdout == '{"a":"1","b":"2"}\n'


def test_the_log_counts_each_file_and_records_know_theirs(stint):
    stint.write("in/1.csv", "a,b\n1,2\n")
    stint.write("in/2.csv", "b,a\n4,3\n\n6,5\n")
    stint.step(
        "read: {csv: in/*.csv}\nprocess: [{set: {at: \"right(record.file, 5) || ':' || record.line\"}}]\nwrite: {csv: '-'}"
    )
    result = stint.run()
    assert result.stdout == "a,b,at\n1,2,1.csv:2\n3,4,2.csv:2\n5,6,2.csv:4\n"
    assert "1.csv: 1 record" in result.stderr and "2.csv: 2 records" in result.stderr


def test_partitions_by_size_load_each_record_once(stint, sqlite):
    stint.write("in.csv", "n,note\n" + "".join(f'{number},"a\n{number},b"\n' for number in range(3000)))
    stint.step(
        """
        read: {csv: in.csv, fields: {n: int}}
        process: [{set: {line: record.line}}]
        write: {table: loaded, create: true}
        partition: {by: size, count: 4}
        """
    )
    stint.run()
    assert sqlite.value("select count(*) from BATCH_STEP_EXECUTION where STEP_NAME like '%partition%'") == 4
    assert sqlite.rows("select n, line from loaded order by n") == [(n, 2 + 2 * n) for n in range(3000)]


SETTLEMENT = """
    read:
      fixed: in.txt
      layouts:
        header: {prefix: H, fields: {batch: {at: 2-4}}}
        detail: {prefix: D, fields: {amount: {at: 2-6, type: "decimal(12,2)", implied: 2}}}
        trailer: {prefix: T, fields: {total: {at: 2-7, type: "decimal(12,2)", implied: 2}}}
    process:
      - set: {batch: header.batch}
    write: {table: payments, create: true}
    expect: ["sum(amount) = trailer.total", "min(batch) = header.batch"]
    """


def test_a_trailer_total_is_checked_before_anything_is_visible(stint, postgres):
    stint.step(SETTLEMENT)
    stint.write("in.txt", "HB01\nD00150\nD00275\nT000426\n")
    assert "trailer.total" in stint.run(code=3).stderr
    assert postgres.value("select count(*) from payments") == 0
    stint.write("in.txt", "HB01\nD00150\nD00275\nT000425\n")
    stint.run()
    assert postgres.column("select payments::text from payments") == ["(1.50,B01)", "(2.75,B01)"]


def test_a_mistyped_trailer_field_is_found_before_anything_runs(stint):
    stint.step(SETTLEMENT.replace("trailer.total", "trailer.totl"))
    assert "trailer.total" in stint.run("validate", code=2).stderr


@pytest.mark.parametrize("keys", ["chunk: 1", "partition: {by: size, count: 2}"])
@pytest.mark.parametrize("title", ["Stock\nMade on Monday, by hand, in full\n\n", "Stock;;\nItem;7;\n", "Item,March\n"])
def test_the_columns_of_the_table_show_which_line_is_the_header(stint, sqlite, title, keys):
    sqlite.run("create table stock (item text, in_bin int, note text)")
    stint.write("a.csv", title + "Item;In Bin;Note\nbolt;1;\nnut;x;\n")
    stint.write("b.csv", "More\nitem,in_bin,note\npin,3,\n")
    stint.step(f"read: {{csv: '*.csv'}}\nwrite: {{table: stock}}\n{keys}")
    assert '"x" is not a number' in stint.run(code=3).stderr
    stint.write("a.csv", stint.read("a.csv").replace(";x;", ";2;"))
    stint.run()
    assert sqlite.rows("select item, in_bin from stock order by 2") == [("bolt", 1), ("nut", 2), ("pin", 3)]


def test_records_that_spell_the_columns_are_not_taken_for_the_header(stint, sqlite):
    sqlite.run("create table words (one text, other text)")
    stint.write("in.csv", "a,b\nx,y\none,other\n")
    stint.step("read: {csv: in.csv}\nprocess: [{rename: {a: one, b: other}}]\nwrite: {table: words}")
    stint.run()
    assert sqlite.rows("select * from words") == [("x", "y"), ("one", "other")]
