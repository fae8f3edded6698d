"""What the repository has recorded, for the tests of instances, flow and partitions."""
import calendar
import os
import time

from support.servers import wait_until


def executions(database):
    return database.rows("select JOB_INSTANCE_ID, STATUS from BATCH_JOB_EXECUTION order by JOB_EXECUTION_ID")


def steps(database, columns="STATUS"):
    return database.rows(f"select STEP_NAME, {columns} from BATCH_STEP_EXECUTION order by STEP_EXECUTION_ID")


def parameter(database, name):
    """Its value in each execution."""
    return database.column(
        f"select PARAMETER_VALUE from BATCH_JOB_EXECUTION_PARAMS where PARAMETER_NAME = '{name}' order by JOB_EXECUTION_ID"
    )


def at(moment):
    """The environment of a launch at a time in UTC such as "2024-03-01 10:00"."""
    return {"STINT_TEST_CLOCK": calendar.timegm(time.strptime(moment, "%Y-%m-%d %H:%M"))}


def numbers(values):
    return "id\n" + "".join(f"{value}\n" for value in values)


def wait_for_log(process, part):
    """Reads a launch's log as far as this text, without buffering what follows."""
    seen = b""
    while part.encode() not in seen:
        byte = os.read(process.stderr.fileno(), 1)
        assert byte, seen.decode()
        seen += byte


def wait_until_frozen(process):
    def frozen():
        with open(f"/proc/{process.pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] == "T"

    wait_until(frozen, "the launch to stop itself")
