"""The commands around a run: on a repository with a million executions, and on a large input file."""
import shlex
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from context import Bench
from harness import Command, Workload
from inputs import duckdb
from main_paths import job
from servers import postgres_url, psql, sql

EXECUTIONS = 1_000_000
RUNS = 31

# Twenty jobs, one of them the one that is launched; every fiftieth run has failed and was given up.
HISTORY = """
create temp view runs as select n, case n % 20 when 0 then 'start' else 'job' || n % 20 end as job, n / 20 + 1 as run,
  timestamp '2020-01-01' + n * interval '1 min' as began, timestamp '2020-01-01' + n * interval '1 min'
  + (n % 47) * interval '1 s' as ended, case when n % 50 = 7 then 'ABANDONED' else 'COMPLETED' end as status
  from generate_series(100, {count} + 99) n;
insert into batch_job_instance select n, 0, job, md5(n::text) from runs;
insert into batch_job_execution select n, 2, n, began, began, ended, status, status, '', ended from runs;
insert into batch_job_execution_params select n, 'run.id', 'java.lang.Long', run, 'Y' from runs;
insert into batch_step_execution
  select n, 2, 'greet', n, began, began, ended, status, 1, n % 9000, 0, n % 9000, 0, 0, 0, 0, status, '', ended from runs;
insert into task_execution select n, began, ended, job, 0, null, null, ended, null, null from runs;
insert into task_execution_params select n, '--job=' || job from runs;
insert into task_task_batch select n, n from runs;
insert into stint_instance select n, job, first.work_key, run, '', md5(n::text), 0, first.parameters, 0, n, n, null
  from runs, stint_instance first;
insert into stint_step select n, n, 'greet', 0, 0, -1, null, 0, null, null, '' from runs;
select setval(name, {count} + 100) from unnest(array['task_seq', 'batch_job_seq', 'batch_job_execution_seq',
  'batch_step_execution_seq']) name;
"""


def executions(bench: Bench) -> int:
    return int(EXECUTIONS * bench.inputs.scale)


def repository(bench: Bench, name: str, count: int) -> Command:
    """The flags that name a database with this many executions. It is made once."""
    url = f"{postgres_url().rpartition('/')[0]}/{name}"
    if not sql(f"select 1 from pg_database where datname = '{name}'"):
        sql(f"create database {name}")
        subprocess.run([*job(bench, "jobs.yml", "start"), "--database", url], check=True, capture_output=True)
        fill = ["set session_replication_role = replica", HISTORY.format(count=count)] if count else []
        sql(f"\\c {name}", *fill, "vacuum analyze", "checkpoint")
    return ["--database", url]


def full(bench: Bench) -> Command:
    return repository(bench, "full_history", executions(bench))


def launch(bench: Bench) -> Workload:
    start = job(bench, "jobs.yml", "start")
    peers = {"on an empty repository": [*start, *repository(bench, "no_history", 0)]}
    return Workload([*start, *full(bench)], peers, 0.5, runs=RUNS)


def beside_one_select(command: Command) -> Workload:
    return Workload(command, {"psql, one select": psql("select 1")}, 0.2, runs=RUNS)


def within_a_second(bench: Bench, command: str) -> Workload:
    return Workload([bench.stint, command, *full(bench)], {}, allowances={"one second": 1})


def authoring(command: str, bench: Bench) -> Workload:
    """Neither command may take longer for a larger input."""
    jobs = str(Path(__file__).with_name("jobs.yml"))
    parameters = [f"input={bench.inputs.file('orders')}", f"output={bench.output}"]
    return beside_one_select([bench.stint, command, jobs, "--job", "convert-orders", *parameters])


def init(bench: Bench) -> Workload:
    source, made = bench.inputs.file("orders"), bench.scratch / "stint.yml"
    ours = ["sh", "-c", f"cd {bench.scratch} && exec {shlex.join([bench.stint, 'init', str(source)])}"]
    peers = {"DuckDB, types from the whole file": duckdb(f"from sniff_csv('{source}', sample_size = -1)")}
    return Workload(ours, peers, reset=partial(made.unlink, missing_ok=True))


WORKLOADS: dict[str, Callable[[Bench], Workload]] = {
    "command-launch": launch,
    "command-history": lambda bench: beside_one_select([bench.stint, "history", *full(bench)]),
    "command-history-of-job": lambda bench: beside_one_select([bench.stint, "history", "--job", "job3", *full(bench)]),
    "command-show": lambda bench: beside_one_select([bench.stint, "show", str(executions(bench) // 2), *full(bench)]),
    "command-status": lambda bench: within_a_second(bench, "status"),
    "command-report": lambda bench: within_a_second(bench, "report"),
    "command-validate": partial(authoring, "validate"),
    "command-preview": partial(authoring, "preview"),
    "command-init": init,
}
