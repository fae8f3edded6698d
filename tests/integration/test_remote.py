"""Remote partitions and remote chunking: a leader and workers on one repository."""
import pytest

JOB = """
chunk: 20
read: {{csv: in/*.csv, fields: {{id: int}}}}
process: [{{filter: id % 50 <> 0}}]
write: {{table: items}}
skip: {{limit: 10, rejects: rejects.jsonl}}
partition: {{by: {by}, remote: true, threads: 2}}
"""


@pytest.mark.threads
@pytest.mark.parametrize("by", ["file", "chunk"])
def test_a_leader_and_early_workers_load_each_record_once(stint, server_database, by):
    server_database.run("create table items (id int, name text)")
    for part in range(20):
        rows = [f"{'x' if n == 777 else n},n{n}\n" for n in range(100 * part, 100 * part + 100)]
        stint.write(f"in/{part}.csv", "id,name\n" + "".join(rows))
    stint.step(JOB.format(by=by))
    stint.env["STINT_RUN_KEY"] = "key"
    workers = [stint.start("worker") for _ in range(2)]
    stint.run()
    for worker in workers:
        stint.finish(worker)
    assert server_database.column("select id from items order by id") == [n for n in range(2000) if n % 50 and n != 777]
    counters = "select read_count, write_count, filter_count, read_skip_count from BATCH_STEP_EXECUTION"
    assert server_database.rows(f"{counters} where step_name = 'step'") == [(1999, 1959, 40, 1)]
    assert '"line":79' in stint.read("rejects.jsonl")
