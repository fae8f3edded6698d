"""How messages name files and count things."""
import json

import pytest


def test_files_are_named_from_the_working_directory_and_stored_whole(stint):
    stint.write("in/a.csv", f"n\n1\n{stint.folder}/value\n")
    stint.write("in/b.csv", 'n\n"open\n')
    stint.step(
        """
        read: {csv: in/*.csv, fields: {n: int}}
        each_file: {done: done/, failed: failed/}
        write: {table: t, create: true}
        skip: {limit: 1}
        """
    )
    log = stint.run().stderr
    assert f' in/a.csv:3: field "n": "{stint.folder}/' in log and " in/b.csv:2: " in log
    assert "moved to done/" in log and "moved to failed/" in log
    assert f" {stint.folder}" not in log
    assert " in/a.csv " in stint.run("rejects", 1).stdout
    assert json.loads(stint.run("rejects", 1, "--json").stdout)[0]["file"] == f"{stint.folder}/in/a.csv"


@pytest.mark.parametrize("step", ["read: {csv: gone.csv}\nwrite: {csv: out.csv}", "copy: gone.csv\nto: out/"])
def test_a_missing_file_is_named_as_it_was_typed(stint, step):
    stint.step(step)
    log = stint.run(code=1).stderr
    assert " gone.csv" in log and str(stint.folder) not in log


@pytest.mark.parametrize(
    "reader, data",
    [("csv", b"n\n1\nx\n"), ("csv", b'n\n1\n"x\n'), ("jsonl", b"{}\n{}\n{\n"), ("xml", b"<a>\n<b n='1'/>\n</c>")],
)
def test_standard_input_is_called_by_its_name(stint, reader, data):
    stint.step(f'read: {{{reader}: "-", fields: {{n: int}}}}\nwrite: {{csv: out.csv}}')
    assert " standard input:3" in stint.run(input=data, code=3).stderr


def test_one_row_is_singular(stint):
    stint.write("in.csv", "n\n1\n")
    stint.step("read: {csv: in.csv}\nwrite: {table: t, create: true}")
    stint.run("--again", "first")
    stint.write("in.csv", "n\n2\n")
    log = stint.run("--again", "first", code=3).stderr
    assert " in.csv has changed" in log and "its 1 row once more" in log


def test_a_spreadsheets_day_number_is_named_as_one(stint):
    stint.step('read: {csv: "-", fields: {day: date}}\nwrite: {csv: out.csv}')
    assert "spreadsheet's number of days" in stint.run(input=b"day\n45352\n", code=3).stderr
