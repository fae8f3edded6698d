"""What is particular to MySQL and MariaDB. The server's own defaults are lax, and stint must not inherit them."""
import json
from decimal import Decimal
from pathlib import Path

import pytest
from support.servers import wait_until
from support.tables import json_lines

# A column, a value that it keeps, and one that the server would change in silence or with a warning.
COLUMNS = [
    ("varchar(3)", "äöü", "abcd"),
    ("tinytext", "a", "ä" * 200),
    ("varchar(9) character set latin1", "é", "😀"),
    ("tinyint", "127", "128"),
    ("int unsigned", "4294967295", "-1"),
    ("bigint unsigned", "18446744073709551615", "18446744073709551616"),
    ("decimal(5,2)", "1.25", "1.255"),
    ("decimal(50,2)", "1.25", "1.255"),
    ("float", "1.1", "16777217"),
    ("double(9,2)", "1.25", "1.255"),
    ("double", "0.1", "NaN"),
    ("date", "2024-02-29", "0044-03-15 BC"),
    ("datetime", "2024-02-29 10:00:00", "2024-02-29 10:00:00.5"),
    ("timestamp null", "2024-02-29 10:00:00", "1960-01-01 00:00:00"),
    ("timestamp not null default current_timestamp", "2024-02-29 10:00:00", ""),
    ("binary(2)", "ab", "a"),
    ("year", "2024", "24"),
    ("enum('a', 'b')", "b", "2"),
    ("set('a', 'b')", "a", "c"),
    ("int not null auto_increment unique", "0", ""),
]


@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_no_column_cuts_rounds_or_zeroes_a_value(stint, mysql, mode):
    names = [f"c{n}" for n in range(len(COLUMNS))]
    definitions = ", ".join(f"{name} {column}" for name, (column, _, _) in zip(names, COLUMNS))
    mysql.run(f"create table t (id int primary key, {definitions})")
    good = [kept for _, kept, _ in COLUMNS]
    rows = [[*good[:n], altered, *good[n + 1 :]] for n, (_, _, altered) in enumerate(COLUMNS)] + [good]
    stint.write(
        "in.csv", "\n".join([",".join(["id", *names]), *(",".join([str(n), *row]) for n, row in enumerate(rows))])
    )
    key = ", key: [id]" if mode == "upsert" else ""
    stint.step(
        f"read: {{csv: in.csv}}\nwrite: {{table: t, mode: {mode}{key}}}\nskip: {{limit: 99, rejects: bad.jsonl}}"
    )
    stint.run()
    texts = ", ".join(f"cast({name} as char)" for name in names)
    assert mysql.rows(f"select id, {texts} from t") == [(len(COLUMNS), *good)]
    rejects = [json.loads(line) for line in stint.read("bad.jsonl").splitlines()]
    assert len(rejects) == len(COLUMNS)
    assert all(name in json.dumps(reject) for name, reject in zip(names, rejects))


def test_bits_and_wide_numbers_load_and_read_back(stint, mysql):
    mysql.run("create table t (a bit(1), b bit(8), c bigint unsigned, d decimal(65,30), e timestamp(1) null)")
    text = "a,b,c,d,e\ntrue,49,18446744073709551615,12345678901234567890.5,2024-01-01T00:00:00.5Z\n"
    stint.write("in.csv", text)
    stint.job(
        "jobs:\n  job:\n    steps:\n      - {name: a, read: {csv: in.csv}, write: {table: t}}\n"
        "      - {name: b, read: {table: t}, write: {csv: out.csv}}"
    )
    stint.run()
    assert stint.read("out.csv") == text


def test_a_zero_date_is_a_bad_record(stint, mysql):
    with mysql.connect() as connection, connection.cursor() as cursor:
        cursor.execute("create table t (day date)")
        cursor.execute("insert into t values ('0000-00-00')")
    stint.step("read: {table: t}\nwrite: {csv: out.csv}")
    assert "0000-00-00" in stint.run(code=3).stderr


def test_the_sql_writer_inserts_no_rounded_value(stint, mysql):
    mysql.run("create table t (v decimal(5,2))")
    stint.write("in.csv", "v\n1.25\n1.255\n")
    stint.step("read: {csv: in.csv}\nwrite:\n  sql: insert into t values (:v)")
    assert "in.csv:3" in stint.run(code=3).stderr


def test_a_table_without_transactions_takes_upserts_alone(stint, mysql):
    mysql.run("create table t (id int primary key) engine = MyISAM")
    stint.write("in.csv", "id\n1\n")
    stint.step("read: {csv: in.csv}\nwrite: {table: t}")
    assert "InnoDB" in stint.run(code=2).stderr
    stint.step("read: {csv: in.csv}\nwrite: {table: t, mode: upsert, key: [id]}")
    stint.run()
    assert mysql.column("select id from t") == [1]


def test_the_server_gets_no_local_file(stint, mysql):
    mysql.run("create table t (line text)")
    path = stint.write("private.txt", "private\n")
    stint.step(f"sql: load data local infile '{path}' into table t")
    assert "sends no local files" in stint.run(code=1).stderr
    assert mysql.rows("select * from t") == []


def test_definitions_do_not_share_a_script_with_changes(stint, mysql):
    mysql.run("create table t (id int)")
    stint.step("sql: insert into t values (1); create table u (id int)")
    assert "MySQL commits at this statement" in stint.run(code=2).stderr
    assert mysql.rows("select * from t") == []


def test_arguments_stay_values_when_a_script_changes_how_strings_are_read(stint, mysql):
    mysql.run("create table t (v text)")
    stint.job(
        """
        jobs:
          job:
            params: {v: {}}
            steps:
              - name: step
                sql: set sql_mode = 'NO_BACKSLASH_ESCAPES'; use mysql; use DATABASE; insert into t values (:v); use mysql
    """.replace(
            "DATABASE", mysql.name
        )
    )
    stint.run("run", "v=\\'); --")
    assert mysql.column("select v from t") == ["\\'); --"]


def test_statements_run_in_the_jobs_zone_and_instants_stay_exact(stint, mysql):
    mysql.run("create table t (at timestamp null)", "create table ahead (minutes int)")
    stint.write("in.csv", "at\n2024-01-01T00:00:00Z\n")
    ahead = "insert into ahead values (timestampdiff(minute, utc_timestamp(), now()))"
    steps = [
        {"name": "load", "read": {"csv": "in.csv"}, "write": {"table": "t"}},
        {"name": "keep", "sql": f"{ahead}; select at from t", "into": "at"},
        {"name": "copy", "sql": f"{ahead}; insert into t values (:at)", "transaction": "false"},
        {"name": "export", "read": {"table": "t"}, "write": {"csv": "out.csv"}},
    ]
    stint.job(json.dumps({"jobs": {"job": {"timezone": "Asia/Kolkata", "steps": steps}}}))
    stint.run()
    assert mysql.column("select unix_timestamp(at) from t") == [1704067200] * 2
    assert mysql.column("select minutes from ahead") == [330] * 2
    assert stint.read("out.csv").split()[1:] == ["2024-01-01T05:30:00+05:30"] * 2


@pytest.mark.parametrize("source", ["table: t", "query: select * from t order by id"])
def test_a_float_is_read_with_all_its_digits_and_changes_no_other_column(stint, mysql, source):
    columns = "double, decimal(30,4), bit(9), datetime(6), timestamp(3) null, time(1), date, year, text, blob, bool, bigint unsigned"
    definitions = ", ".join(f"c{n} {column}" for n, column in enumerate(columns.split(", ")))
    mysql.run(f"create table t (id int primary key, f float, {definitions})")
    times = "'2024-02-29 10:00:00.000001', '2024-02-29 10:00:00.5', '10:00:00.5', '2024-02-29', 2024"
    values = f"0.30000000000000004, -1.5, 257, {times}, repeat('é', 900), x'00ff', true, 18446744073709551615"
    mysql.run(f"insert into t values (1, 1234567, {values})", "insert into t (id, f) values (2, 1.1), (3, null)")

    def read(label):
        stint.step(f"read:\n  {source}\nwrite: {{jsonl: '-'}}")
        return [json.loads(line) for line in stint.run("run", "--again", label).stdout.splitlines()]

    records = read("with")
    assert [record.pop("f") for record in records] == [1234567, 1.1, None]
    mysql.run("alter table t drop f")
    assert records == read("without")


@pytest.mark.parametrize(
    "sql",
    [
        "select f, id from t",
        "(select max(f), 1 from t)",
        "update t set id = 1; select f, row_count() from t",
        "call shows()",
    ],
)
@pytest.mark.parametrize("transaction", [True, False])
def test_into_keeps_every_digit_of_a_float(stint, mysql, sql, transaction):
    mysql.run("create table t (id int, f float)", "insert into t values (1, 1234567)")
    mysql.run("create procedure shows() begin select f, id from t; select 'more'; end")
    steps = [
        {"name": "keep", "sql": sql, "into": ["f", "id"], "transaction": transaction},
        {"name": "show", "print": "${f} ${id}"},
        {"name": "check", "assert": "select f = :f from t"},
    ]
    stint.job(json.dumps({"jobs": {"job": {"steps": steps}}}))
    assert stint.run().stdout == "1234567 1\n"


@pytest.mark.parametrize(
    "sql, code, complaint",
    [
        ("prepare s from 'select f from t'; execute s", 2, "six digits"),
        ("call fails()", 3, "too late"),
        ("call is_silent()", 2, "gives 0 columns"),
        ("select f from t union all select f from t", 3, "several rows"),
    ],
)
def test_into_takes_no_float_from_a_result_that_is_not_sound(stint, mysql, sql, code, complaint):
    mysql.run("create table t (f float)", "insert into t values (1234567)", "create procedure is_silent() do 0")
    mysql.run(
        "create procedure fails() begin select f from t; signal sqlstate '45001' set message_text = 'too late'; end"
    )
    stint.step(f"sql: {sql}\ninto: f")
    assert complaint in stint.run(code=code).stderr


@pytest.mark.parametrize("write", ["create: true", "create: true, mode: upsert, key: [at]"])
def test_an_instant_that_a_created_column_cannot_hold_is_a_bad_record(stint, mysql, write):
    good = ["1970-01-01T00:00:01Z", "2038-01-19T03:14:07Z"]
    bad = ["1970-01-01T00:00:00Z", "1960-01-01T00:00:00Z", "2107-01-01T00:00:00Z", "infinity", "0044-03-15 10:00Z BC"]
    stint.write("in.csv", "\n".join(["at", *good, *bad]))
    stint.step(
        f"read: {{csv: in.csv, fields: {{at: timestamptz}}}}\nwrite: {{table: t, {write}}}\n"
        "skip: {limit: 9, rejects: rejects.jsonl}"
    )
    stint.run()
    assert mysql.column("select unix_timestamp(at) from t order by at") == [1, 2**31 - 1]
    assert ["DATETIME(6)" in reject["cause"] for reject in json_lines(stint, "rejects.jsonl")] == [True] * len(bad)


def test_no_number_in_a_json_column_is_rounded(stint, mysql):
    mysql.run("create table t (id int, v json)")
    kept = ["0.1", "1.50", "-0.0", "1e+20", "18446744073709551615", "-9223372036854775808", '"0.12345678901234567890"']
    long = ["0.12345678901234567890", "18446744073709551617", "1e-999"]
    quoted = (number.replace('"', '""') for number in kept + long)
    stint.write("in.csv", "id,v\n" + "".join(f'{n},"{{""a"": [true, {v}]}}"\n' for n, v in enumerate(quoted)))
    stint.step("read: {csv: in.csv}\nwrite: {table: t}\nskip: {limit: 9, rejects: rejects.jsonl}")
    stint.run()
    stored = [json.loads(v, parse_float=Decimal)["a"][1] for v in mysql.column("select v from t order by id")]
    keeps_text = "MariaDB" in mysql.value("select version()")
    assert stored == [json.loads(v, parse_float=Decimal) for v in (kept + long if keeps_text else kept)]


def test_a_rounded_value_is_noticed_in_an_upsert_of_many_columns(stint, mysql):
    names = [f"c{n}" for n in range(100)]
    mysql.run(f"create table t (id int primary key, v decimal(50,2), {', '.join(f'{name} int' for name in names)})")
    stint.write("in.csv", f"id,v,{','.join(names)}\n1,1.255{',' * 100}\n")
    stint.step("read: {csv: in.csv}\nwrite: {table: t, mode: upsert}")
    assert "in.csv:2" in stint.run(code=3).stderr


@pytest.mark.parametrize(
    "key, values",
    [("set('m', 'z', 'a')", ["m", "z", "a"]), ("varchar(700)", ["\U0001f600" * 699 + end for end in "cab"])],
    ids=["set", "long"],
)
def test_a_copy_that_is_run_again_has_each_row_once_however_its_key_sorts(stint, mysql, key, values):
    mysql.run(f"create table a (k {key} primary key, n int, filler int, index by_n (n))")
    mysql.run(*(f"insert into a values ('{value}', {n}, 0)" for n, value in enumerate(values)))
    if key.startswith("varchar"):  # So that the server sorts what it finds in the other index.
        mysql.run("insert into a values " + ", ".join(f"('{n}', 9, 0)" for n in range(200)), "analyze table a")
    mysql.run("create table b (k text, n int, filler int, constraint early check (n <> 2))")
    stint.step("read: {table: a, where: n < 3}\nwrite: {table: b}\nchunk: 1")
    stint.env["STINT_RUN_KEY"] = "run"
    stint.run(code=3)
    mysql.run("alter table b drop constraint early")
    stint.run()
    assert mysql.column("select n from b order by n") == [0, 1, 2]


@pytest.mark.parametrize("sql", ["insert into t values (:id)", "update low_priority `DATABASE` . t set id = id + :id"])
def test_the_sql_writer_refuses_a_table_without_transactions(stint, mysql, sql):
    mysql.run("create table t (id int) engine = MyISAM")
    stint.write("in.csv", "id\n1\n")
    stint.step(f"read: {{csv: in.csv}}\nwrite:\n  sql: {sql.replace('DATABASE', mysql.name)}")
    assert "InnoDB" in stint.run(code=2).stderr
    assert mysql.rows("select * from t") == []


@pytest.mark.parametrize("state", ["account lock", "password expire"])
def test_an_account_that_cannot_be_used_is_a_usage_error(stint, mysql, state):
    user = mysql.name[:30]
    mysql.run(f"create user '{user}'@'127.0.0.1' {state}", f"grant all on *.* to '{user}'@'127.0.0.1'")
    stint.step("sql: select 1")
    log = stint.run(code=2, env={"STINT_DATABASE_URL": mysql.url.replace("root@", f"{user}@")}).stderr
    assert "locked" in log or "password" in log.lower()


def use_an_ordinary_account(stint, mysql):
    """It may read and write every table but `hidden`."""
    stint.step("sql: select 1")
    stint.run()
    account = f"'{mysql.name[:30]}'@'127.0.0.1'"
    mysql.run(f"create user {account} identified by 'unguessed'")
    for table in set(mysql.column("show tables")) - {"hidden"}:
        mysql.run(f"grant select, insert, update, delete on {table} to {account}")
    stint.env["STINT_DATABASE_URL"] = mysql.url.replace("root@", f"{mysql.name[:30]}:unguessed@")


def test_a_trigger_that_the_account_cannot_see_gets_the_rows_in_order(stint, mysql):
    mysql.run("create table t (n int)", "create table hidden (place serial, n int)")
    mysql.run(
        "create trigger noted before insert on t for each row insert into hidden (n) values (new.n + sleep(0.002))"
    )
    use_an_ordinary_account(stint, mysql)
    stint.write("in.csv", "n\n" + "".join(f"{n}\n" for n in range(60)))
    stint.step("read: {csv: in.csv}\nwrite: {table: t}\nchunk: 10")
    stint.run("run", "--again", "limited", env={"STINT_THREADS": 3})
    assert mysql.column("select n from hidden order by place") == list(range(60))


@pytest.mark.parametrize("rule, code, parents", [("cascade", 0, [1, 2]), ("restrict", 3, [1])])
def test_replace_changes_no_table_that_its_account_cannot_see(stint, mysql, rule, code, parents):
    mysql.run("create table t (id int primary key)", "insert into t values (1)")
    mysql.run(f"create table hidden (id int, foreign key (id) references t (id) on delete {rule})")
    mysql.run("insert into hidden values (1)")
    use_an_ordinary_account(stint, mysql)
    stint.write("in.csv", "id\n1\n2\n")
    stint.step("read: {csv: in.csv}\nwrite: {table: t, mode: replace}")
    stint.run("run", "--again", "limited", code=code)
    assert (mysql.column("select id from t"), mysql.column("select id from hidden")) == (parents, [1])


def test_since_reads_a_query_that_can_take_no_locks(stint, mysql):
    mysql.run("create table t (id int)", "insert into t values (1)")
    stint.step("read: {query: (select id from t) union (select 2), since: id}\nwrite: {csv: '-'}")
    assert stint.run().stdout == "id\n1\n2\n"


def test_a_password_is_not_sent_bare_to_a_server_without_tls(stint, mysql):
    """MySQL 8 refuses a bare password there."""
    user = mysql.name[:30]
    mysql.run(
        f"create user '{user}'@'127.0.0.1' identified by 'unguessed'", f"grant all on *.* to '{user}'@'127.0.0.1'"
    )
    stint.step("print: reached")
    assert stint.run(env={"STINT_DATABASE_URL": mysql.url.replace("root@", f"{user}:unguessed@")}).stdout == "reached\n"


def test_a_session_soon_asks_whether_a_silent_server_is_still_there(stint, mysql):
    stint.step("sql: select sleep(100)")
    launch = stint.start()
    sleeping = "select host from information_schema.processlist where info = 'select sleep(100)' and db = database()"
    port = int(wait_until(lambda: mysql.column(sleeping), "the statement")[0].split(":")[1])

    def seconds_until_asking():
        for _, own, _, _, _, timer, *_ in map(str.split, Path("/proc/net/tcp").read_text().splitlines()):
            if own.endswith(f":{port:04X}") and timer.startswith("02:"):
                return int(timer[3:], 16) / 100

    assert wait_until(seconds_until_asking, "the keepalive timer") <= 15
    launch.terminate()
    stint.finish(launch, None)


def test_no_login_is_sent_to_a_server_without_the_tls_that_is_required(stint, mysql):
    stint.step("print: reached")
    url = mysql.url.replace("root@", "nobody:wrong@") + "?sslmode=require"
    assert "does not support" in stint.run(code=2, env={"STINT_DATABASE_URL": url}).stderr


def test_a_recursive_query_and_group_concat_are_not_cut_short(stint, mysql):
    numbers = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000)"
    hint = "/*+ SET_VAR(cte_max_recursion_depth = 9999) */"  # MySQL itself refuses to go further.
    stint.step(f"assert: {numbers} select {hint} length(group_concat(repeat('x', 1000) separator '')) = 2000000 from n")
    stint.run()
