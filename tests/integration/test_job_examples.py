"""The examples of whole jobs, each run from a copy of its folder."""
import shutil

from support.recorded import at, steps
from support.stint import ROOT


def copy_example(stint, name):
    shutil.copytree(ROOT / "examples" / name, stint.folder, dirs_exist_ok=True)


def test_employees(stint, database):
    copy_example(stint, "employees")
    for _ in range(2):
        log = stint.run(env=at("2024-03-04 02:00")).stderr
    assert "4 written so far" in log and "employee ended COMPLETED" in log
    assert database.rows("select * from employee order by id") == [
        (1, "Ada", "ada@example.com", "FEMALE", 36, "04/03/1988"),
        (2, "Ben", "ben@example.com", "MALE", 41, "04/03/1983"),
        (3, "Chloé", "chloe@example.com", "FEMALE", 29, "04/03/1995"),
        (4, "Dev", "dev@example.com", None, None, None),
    ]


def test_people(stint, database):
    copy_example(stint, "people")
    for _ in range(2):
        stint.run()
    assert sorted(database.rows("select * from people")) == [
        ("INES", "OKAFOR"),
        ("JÜRGEN", "MAIER"),
        ("LUIS", "PEÑA"),
        ("MEI", "TANAKA"),
        ("OLA", "NOWAK"),
    ]
    assert steps(database, "WRITE_COUNT") == [
        ("step1", 5),
        ("step1:partition0", 2),
        ("step1:partition1", 1),
        ("step1:partition2", 2),
    ]


def test_inbox(stint, sqlite):
    copy_example(stint, "inbox")
    assert stint.run("run", "settle=0s", code=3).stdout == "Loaded 3 payments\n"
    assert sqlite.column("select payment_id from payments order by 1") == [1, 2, 5]
    assert [path.name for path in stint.folder.glob("failed/*")] == ["2024-03-02.csv"]
    stint.write("inbox/mended.csv", stint.read("failed/2024-03-02.csv").replace("twelve", "12"))
    assert stint.run().stdout == "Loaded 0 payments\n"
    assert stint.run("run", "settle=0s").stdout == "Loaded 2 payments\n"
    assert not list(stint.folder.glob("inbox/*"))


def test_export(stint, sqlite):
    def exported(run):
        paths = stint.folder.glob(f"out/{run}/*")
        return {path.name: [line.split(",")[0] for line in sorted(path.read_text().splitlines()[1:])] for path in paths}

    copy_example(stint, "export")
    stint.run("run", "--job", "sample")
    stint.run()
    stint.write("orders.csv", stint.read("orders.csv") + "4,south,1.00,2024-03-03T00:00:00Z\n")
    stint.run("run", "--job", "sample")
    stint.run()
    stint.run()
    assert [exported(run) for run in (1, 2, 3)] == [
        {"north.csv": ["1", "3"], "south.csv": ["2"]},
        {"south.csv": ["4"]},
        {},
    ]


def test_routing(stint, database):
    copy_example(stint, "routing")
    stint.run()
    assert database.rows("select order_id, name from domestic_orders order by 1") == [
        (10, "Nordlicht GmbH"),
        (13, "Hafenkontor"),
    ]
    assert database.rows("select order_id, country from export_orders") == [(11, "FR")]
    assert "12,9,5.00" in stint.read("rejects.jsonl")


def test_purge(stint, database):
    copy_example(stint, "purge")
    stint.run("run", "--job", "sample")
    today = at("2024-03-04 02:00")
    stint.run("run", "batch=2", code=-9, env={**today, "STINT_FAULT": "commit.after:1:kill"})
    assert database.value("select count(*) from events") == 3
    assert stint.run("run", "batch=2", env=today).stdout == "Deleted 3 events from before 2023-12-05\n"
    assert database.column("select event_id from events order by 1") == [4, 5]
