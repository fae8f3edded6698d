"""The disk fills up under a file or an embedded database."""
import resource
import signal

import pytest
from support.workload import Workload


def with_room_for(size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def test_a_full_disk_under_the_output_leaves_the_old_file_and_resumes(stint, postgres):
    workload = Workload(stint, postgres, "table_and_file", records=3000, chunk=100)
    stint.write("out.csv", "yesterday\n")
    result = stint.finish(stint.start(preexec_fn=with_room_for(20_000)), code=1)
    assert "out.csv" in result.stderr
    assert stint.read("out.csv") == "yesterday\n"
    stint.run()
    workload.check()


@pytest.mark.parametrize("room", [300_000, 700_000])
def test_a_full_disk_under_sqlite_resumes(stint, sqlite, room):
    workload = Workload(stint, sqlite, "insert", records=3000)
    stint.finish(stint.start(preexec_fn=with_room_for(room)), code=1)
    stint.run()
    workload.check()


def test_a_device_with_no_space_is_named(stint):
    stint.write("in.csv", "a\n1\n")
    stint.step("read: {csv: in.csv}\nwrite: {csv: /dev/full}")
    assert "No space left" in stint.run(code=1).stderr
