"""Ends of a step that the usual jobs never reach."""
import pytest


def test_repeat_goes_on_until_its_condition_holds(stint, sqlite):
    sqlite.run("create table t (n int)")
    stint.step(
        """
        sql: insert into t values (1); select count(*) from t
        into: total
        repeat: {until: ":total::int >= 3"}
        """
    )
    stint.run()
    assert sqlite.value("select count(*) from t") == 3


def test_repeat_fails_at_its_limit_and_keeps_its_rounds(stint, sqlite):
    sqlite.run("create table t (n int)")
    stint.step("sql: insert into t values (1)\nrepeat: {until: no_rows, limit: 2}")
    assert "2" in stint.run(code=1).stderr.splitlines()[-1].partition("step step")[2]
    assert sqlite.value("select count(*) from t") == 2


@pytest.mark.parametrize(
    "step, cause",
    [
        ("sql: select 1\ninto: n\nrepeat: {until: ':n'}", "condition"),
        ("read: {csv: in.csv}\nwrite: {csv: out.csv}\nexpect: ['count(*)']", "takes conditions"),
        ("read: {csv: in.csv}\nwrite: {csv: out.csv}\nexpect: ['count(nothing) > 0']", "nothing"),
    ],
)
def test_a_condition_that_cannot_be_judged_is_a_usage_error(stint, sqlite, step, cause):
    stint.write("in.csv", "a\n1\n")
    stint.step(step)
    assert cause in stint.run(code=2).stderr
    assert not (stint.folder / "out.csv").exists()


def test_no_input_completes_and_leaves_the_table_alone(stint, sqlite):
    sqlite.run("create table t (n int)", "insert into t values (1)")
    stint.step("read: {csv: 'in/*.csv', if_none: ok}\nwrite: {table: t, mode: replace}")
    stint.run()
    assert sqlite.column("select status from BATCH_STEP_EXECUTION") == ["COMPLETED"]
    assert sqlite.column("select n from t") == [1]
