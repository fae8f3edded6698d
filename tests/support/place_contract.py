"""What every kind of place does. A test module subclasses this and provides the fixture `place`."""
import gzip
import io
import random
import zipfile

import pytest

ROWS = b"id,name\n" + b"".join(b"%d,Z\xc3\xbcrich %d\n" % (i, i * 7919) for i in range(30000))
ODD_NAME = 'a b+c=d&e%41 "q" é#;.csv'


def zipped(name, content, method=zipfile.ZIP_DEFLATED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method) as writer:
        writer.writestr(name, content)
    return archive.getvalue()


PACKINGS = {
    "csv": (bytes, bytes),
    "csv.gz": (gzip.compress, gzip.decompress),
    "csv.zip": (lambda rows: zipped("x.csv", rows), lambda data: zipfile.ZipFile(io.BytesIO(data)).read("out.csv")),
}


def convert(stint, place, source, target):
    options = place.options
    stint.step(f"read:\n  csv: {place.url(source)}\n  {options}\nwrite:\n  csv: {place.url(target)}\n  {options}")


class PlaceContract:
    @pytest.mark.parametrize("extension", PACKINGS)
    def test_records_are_read_and_written_in_any_packing(self, stint, place, extension):
        pack, unpack = PACKINGS[extension]
        place.put(f"in.{extension}", pack(ROWS))
        convert(stint, place, f"in.{extension}", f"new/out.{extension}")
        stint.run()
        assert unpack(place.get(f"new/out.{extension}")) == ROWS

    def test_a_missing_input_is_exit_1(self, stint, place):
        convert(stint, place, "none.csv", "out.csv")
        assert "none.csv" in stint.run(code=1).stderr
        assert place.names() == []

    def test_a_kill_keeps_the_old_file_and_the_next_launch_leaves_only_the_new(self, stint, place):
        place.put("in.csv", ROWS)
        place.put("out.csv", b"old")
        convert(stint, place, "in.csv", "out.csv")
        stint.run(code=-9, env={"STINT_FAULT": "place.publish:1:kill"})
        assert place.get("out.csv") == b"old"
        stint.run()
        assert place.get("out.csv") == ROWS
        assert place.names() == ["in.csv", "out.csv"]

    def test_a_killed_load_resumes_without_doubling(self, stint, place, sqlite):
        place.put("in.csv.gz", gzip.compress(ROWS))
        read = f"read:\n  csv: {place.url('in.csv.gz')}\n  {place.options}\n"
        stint.step(read + "write: {table: t, create: true}\nchunk: 5000")
        stint.run(code=-9, env={"STINT_FAULT": "block.sent:3:kill"})
        stint.run()
        assert sqlite.rows("select count(*), count(distinct id) from t") == [(30000, 30000)]

    def test_a_lost_connection_loses_no_byte(self, stint, place):
        content = random.Random(1).randbytes(2_000_000)
        place.put("in.bin", content)
        stint.step(f"copy: {place.url('in.bin')}\nto: got/\n{place.options}")
        stint.run(env={"STINT_FAULT": "remote.read:3:fail"})
        assert (stint.folder / "got/in.bin").read_bytes() == content

    @pytest.mark.parametrize("content", [b"", b"x"])
    def test_any_name_is_copied_awaited_moved_and_deleted(self, stint, place, content):
        stint.write("here/" + ODD_NAME, content)
        steps = [
            f"copy: here/*, to: '{place.url('in/')}'",
            f"wait: '{place.url('in/' + ODD_NAME)}', timeout: 1ms",
            f"move: '{place.url('in/' + ODD_NAME)}', to: '{place.url('done/today/')}'",
            f"copy: '{place.url('done/today/' + ODD_NAME)}', to: '{place.url('kept/')}'",
            f"delete: ['{place.url('done/today/' + ODD_NAME)}', '{place.url('never.csv')}']",
        ]
        listed = "".join(f"      - {{name: s{i}, {step}, {place.options}}}\n" for i, step in enumerate(steps))
        stint.job("jobs:\n  job:\n    steps:\n" + listed)
        stint.run()
        assert place.names() == ["kept/" + ODD_NAME]
        assert place.get("kept/" + ODD_NAME) == content

    def test_a_move_that_is_killed_is_finished_by_the_next_launch(self, stint, place):
        place.put("a.csv", ROWS)
        stint.step(f"move: {place.url('a.csv')}\nto: got/\n{place.options}")
        stint.run(code=-9, env={"STINT_FAULT": "place.rename:1:fail,place.move.copied:1:kill"})
        stint.run()
        assert place.names() == []
        assert (stint.folder / "got/a.csv").read_bytes() == ROWS

    def test_a_file_moved_onto_itself_is_kept(self, stint, place):
        place.put("in/a.csv", b"only copy")
        stint.step(f"move: {place.url('in/a.csv')}\nto: {place.url('in/').replace('/in/', '/in/./')}\n{place.options}")
        stint.run(code=None)
        assert [place.get(name) for name in place.names()] == [b"only copy"]

    def test_an_inbox_is_swept(self, stint, place, sqlite):
        for name in "in/a.csv", "in/b c.csv", "in/.hidden.csv", "in/d.txt", "in/e.csv/f.csv":
            place.put(name, b"name\n" + name.encode())
        loaded = ["in/a.csv", "in/b c.csv"] if place.has_globs else ["in/a.csv"]
        read = f"read:\n  csv: {place.url('in/*.csv' if place.has_globs else 'in/a.csv')}\n  {place.options}\n"
        stint.step(read + f"write: {{table: t, create: true}}\neach_file:\n  done: {place.url('done/')}")
        stint.run()
        assert sqlite.rows("select name from t order by 1") == [(name,) for name in loaded]
        assert [name for name in place.names() if name.startswith("done/")] == ["done" + name[2:] for name in loaded]
        assert len(place.names()) == 5

    def test_a_file_is_written_for_each_value(self, stint, place):
        stint.write("in.csv", "key,n\n" + "".join(f"{n % 5},{n}\n" for n in range(10)))
        stint.step(f"read: {{csv: in.csv}}\nwrite:\n  csv: {place.url('')}${{record.key}}.csv\n  {place.options}")
        stint.run()
        assert [place.get(name) for name in place.names()] == [
            b"key,n\n%d,%d\n%d,%d\n" % (n, n, n, n + 5) for n in range(5)
        ]

    def test_a_large_file_arrives_whole(self, stint, place):
        content = random.Random(3).randbytes(3_000_000)
        stint.write("large.bin", content)
        stint.step(f"copy: large.bin\nto: {place.url('')}\n{place.options}\nretry: {{limit: 0}}")
        stint.run()
        assert place.get("large.bin") == content
