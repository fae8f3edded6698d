"""The writers of files: their formats' own rules, several files, totals and failures."""
import gzip
import json
import resource
import textwrap

import pytest

SALES = "id,region,amount,day\n1,north,12.50,2024-03-01\n2,south,-3.00,2024-03-02\n3,north,1000.25,\n"
TYPES = "{id: int, amount: 'decimal(10,2)', day: date}"


def prepare(stint, writer, source=SALES, fields=TYPES, more=""):
    stint.write("in.csv", source)
    options = textwrap.indent(textwrap.dedent(writer).strip("\n"), "  ")
    stint.step(f"read: {{csv: in.csv, fields: {fields}}}\nwrite:\n{options}\n{more}")


def write(stint, writer, code=0, **options):
    prepare(stint, writer, **options)
    return stint.run(code=code)


def files(stint):
    return {path.name: path.read_text() for path in (stint.folder / "out").glob("*")}


def test_csv_quotes_only_what_needs_it(stint):
    source = 'a,b\nplain; text,""\n"x,y",\n"say ""hi""","two\nlines"\n'
    assert write(stint, "csv: '-'", source=source, fields="{}").stdout == source


def test_csv_takes_formats_and_marks(stint):
    result = write(
        stint,
        """
        csv: "-"
        delimiter: tab
        decimal: ","
        nulls: NULL
        fields:
          day: {format: DD.MM.YYYY}
          amount: {format: "999,990.0"}
          id: decimal(3,1)""",
    )
    assert result.stdout.splitlines()[1:] == [
        "1,0\tnorth\t12,5\t01.03.2024",
        "2,0\tsouth\t-3,0\t02.03.2024",
        "3,0\tnorth\t1.000,3\tNULL",
    ]


def test_a_list_of_fields_selects_and_a_mapping_does_not(stint):
    assert write(stint, "{csv: '-', fields: [region, id]}").stdout == "region,id\nnorth,1\nsouth,2\nnorth,3\n"
    assert write(stint, "{csv: '-', fields: {region: text}}").stdout == SALES


def test_a_spreadsheet_runs_no_text_as_a_formula(stint):
    source = "=a,n\n=1+1,-1\n@x,-2\n-2+3,\n-5.5,\n +A1,\na;=b,\n"
    result = write(stint, "{csv: '-', spreadsheet: true}", source=source, fields="{n: int}")
    assert result.stdout == "\ufeff'=a,n\r\n'=1+1,-1\r\n'@x,-2\r\n'-2+3,\r\n-5.5,\r\n' +A1,\r\n\"a;=b\",\r\n"


@pytest.mark.parametrize(
    "writer, content",
    [
        ("csv: out/x", "id,region,amount,day\n"),
        ("jsonl: out/x", ""),
        ("json: out/x", "[\n]\n"),
        ("xml: out/x", '<?xml version="1.0" encoding="UTF-8"?>\n<records>\n</records>\n'),
        ("{fixed: out/x, fields: {id: {at: 1-3}}, trailer_line: {n: {expr: count(*), at: 1}}}", "0  \n"),
    ],
)
def test_an_empty_input_gives_a_valid_file(stint, writer, content):
    write(stint, writer, source="id,region,amount,day\n")
    assert files(stint) == {"x": content}


def test_xml_has_attributes_a_namespace_and_escapes(stint):
    result = write(
        stint,
        "{xml: '-', records: /a/b, namespace: 'urn:x&y', fields: {k: {attribute: true}}}",
        source='v,k\n<&>,"1""\n"\n,\n"",\n',
        fields="{}",
    )
    assert result.stdout.splitlines()[1:3] == ['<a xmlns="urn:x&amp;y">', '<b k="1&#34;&#10;"><v>&lt;&amp;&gt;</v></b>']


def test_fixed_pads_signs_and_implies_decimals(stint):
    result = write(
        stint,
        """
        fixed: "-"
        fields:
          amount: {at: 10-16, implied: 2, fill: "0"}
          punched: {width: 4, sign: overpunch, fill: "0"}
          after: {width: 5, sign: trailing}
          region: {at: 1-6, fill: .}
          big: {at: 8}
          day: {at: 26-33, format: YYYYMMDD, fill: "0"}""",
        more="process:\n  - set: {punched: trunc(amount), after: trunc(amount), big: amount > 100}",
    )
    assert result.stdout.splitlines() == [
        "north. F 0001250001B  12+20240301",
        "south. F -000300000L   3-20240302",
        "north. T 0100025100{1000+        ",
    ]


@pytest.mark.parametrize(
    "options, content",
    [
        ("unit: characters", "é€  x".encode()),
        ("unit: bytes, encoding: windows-1252", b"\xe9\x80  x"),
        ("unit: bytes, encoding: GBK", b"\xa8\xa6\x80 x"),
    ],
)
def test_fixed_counts_in_the_unit_of_its_encoding(stint, options, content):
    write(
        stint,
        f"{{fixed: out.txt, line_end: none, {options}, fields: {{a: {{width: 4}}, b: {{width: 1}}}}}}",
        source="a,b\né€,x\n",
        fields="{}",
    )
    assert (stint.folder / "out.txt").read_bytes() == content


@pytest.mark.parametrize(
    "writer, value, cause",
    [
        ("fixed: out/x, fields: {a: {at: 1-3}}", "abcd", "needs 4 characters, and the field has 3"),
        ("fixed: out/x, unit: bytes, fields: {a: {at: 1-3}}", "😀", "needs 4 bytes"),
        ("fixed: out/x, fields: {a: {at: 1-3}}", '"a\nb"', "line break"),
        ("fixed: out/x, fields: {a: {at: 1-9, implied: 1}}", "1.25", "more decimal places"),
        ("csv: out/x, fields: {a: {type: int, format: '99'}}", "100", "does not fit the format 99"),
        ("csv: out/x, encoding: ISO-8859-1", "5 €", 'the character "€"'),
        ("xml: out/x", "a\x01", "U+0001"),
    ],
)
def test_a_value_that_a_file_cannot_hold_is_a_bad_record(stint, writer, value, cause):
    source = f"a,b\n1,x\n{value},y\n2,z\n"
    result = write(stint, "{" + writer + "}", source=source, fields="{}", code=3)
    assert "in.csv:3" in result.stderr and cause in result.stderr
    assert files(stint) == {}
    write(stint, "{" + writer + "}", source=source, fields="{}", more="skip: {limit: 1}")
    assert "2" in files(stint)["x"] and "y" not in files(stint)["x"]


@pytest.mark.parametrize(
    "writer, cause",
    [
        ("{csv: x, delimiter: ab}", "delimiter:"),
        ("{csv: '-', roll: 2}", "roll:"),
        ("{csv: x, fields: {dya: {format: YYYY}}}", 'did you mean "day"'),
        ("{csv: x, fields: {region: {format: YYYY}}}", "give the field a type:"),
        ("{fixed: x}", "needs fields:"),
        ("{fixed: x, fields: {id: {at: 1-4}, day: {at: 4-13}}}", 'overlaps the field "id"'),
        ("{fixed: x, fields: {id: {at: 1-4, fill: '0', align: left}}}", "would change the number"),
        ("{xml: x, records: /a}", "records:"),
        ("{xml: x, records: '/a/b c=\"1\"'}", "records:"),
    ],
)
def test_options_that_cannot_work_are_refused(stint, writer, cause):
    result = write(stint, writer, code=2)
    assert cause in result.stderr and "stint.yml:" in result.stderr


def test_each_value_gets_a_file_with_its_own_totals(stint):
    write(
        stint,
        """
        csv: out/${record.region}.csv
        header_line: {kind: "'H'", records: count(*)}
        trailer_line: {kind: "'T'", total: sum(amount), last: {expr: max(day), format: YYYYMMDD}}""",
    )
    assert files(stint) == {
        "north.csv": "H,2\nid,region,amount,day\n1,north,12.50,2024-03-01\n3,north,1000.25,\nT,1012.75,20240301\n",
        "south.csv": "H,1\nid,region,amount,day\n2,south,-3.00,2024-03-02\nT,-3.00,20240302\n",
    }


def test_totals_leave_out_skipped_records(stint):
    result = write(
        stint,
        "{fixed: '-', fields: {amount: {at: 1-6}}, trailer_line: {t: {expr: sum(amount), at: 1-6}}}",
        more="skip: {limit: 1}",
    )
    assert result.stdout == " 12.50\n -3.00\n  9.50\n"


@pytest.mark.threads
def test_thousands_of_files_need_few_descriptors_and_keep_their_order(stint):
    rows = [(i % 1500, f"{i:0400}") for i in range(30000)]
    prepare(
        stint,
        "csv: out/${record.k}\nheader: false",
        fields="{}",
        source="k,v\n" + "".join(f"{k},{v}\n" for k, v in rows),
    )
    stint.finish(stint.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))))
    assert files(stint) == {str(k): "".join(f"{k},{v}\n" for _, v in rows[k::1500]) for k in range(1500)}


def test_rolled_files_are_whole_listed_and_replace_a_longer_series(stint):
    for stale in (3, 4):
        stint.write(f"out/v1.2-0000{stale}.json.gz", "old")
    stint.write("in.csv", SALES)
    stint.job(
        """
        jobs:
          job:
            steps:
              - name: step
                read: {csv: in.csv}
                write: {json: out/v1.2.json.gz, roll: 2}
              - name: show
                print: ${steps.step.outputs}"""
    )
    listed = json.loads(stint.run().stdout)
    paths = sorted((stint.folder / "out").iterdir())
    assert listed == [str(path) for path in paths] and paths[0].name == "v1.2-00001.json.gz"
    assert [[record["id"] for record in json.loads(gzip.decompress(path.read_bytes()))] for path in paths] == [
        ["1", "2"],
        ["3"],
    ]


def test_a_full_last_file_starts_no_empty_one(stint):
    write(stint, "{jsonl: out/x, roll: 3}")
    assert list(files(stint)) == ["x-00001"]


def test_a_failed_attempt_leaves_the_old_file_and_the_next_one_replaces_it(stint):
    stint.write("out/x.csv", "old")
    prepare(stint, "{csv: out/x.csv, header_line: {n: count(*)}}")
    stint.run(code=1, env={"STINT_FAULT": "place.write:1:fail"})
    stint.run(code=-9, env={"STINT_FAULT": "place.write:1:kill"})
    assert stint.read("out/x.csv") == "old"
    stint.run()
    assert files(stint) == {"x.csv": "3\n" + SALES}


@pytest.mark.parametrize(
    "output, code", [("merged.csv", 2), ("'${record.a}.csv'", 2), ("out/merged.csv", 0), ("merged.txt", 0)]
)
def test_an_output_that_the_next_run_would_read_back_is_refused(stint, output, code):
    stint.write("in.csv", "a\n1\n")
    stint.step(f"read: {{csv: '*.csv'}}\nwrite: {{csv: {output}}}")
    assert ("read it back" in stint.run(code=code).stderr) == bool(code)
