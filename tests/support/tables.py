"""What the tests of the table writer and readers share."""
import json

# A column type, a value as PostgreSQL prints it, and text that the type cannot hold unchanged (or None).
POSTGRES_TYPES = [
    ("smallint", "-32768", "32768"),
    ("int", "2147483647", "1.5"),
    ("bigint", "-9223372036854775808", "9223372036854775808"),
    ("numeric(12,2)", "-1234567890.05", "1.005"),
    ("numeric", "0.000000000000000000001234500", "x"),
    ("numeric(60,2)", "1" * 55 + ".25", "1.005"),
    ("real", "0.1", "1e39"),
    ("float8", "1e-300", "1e999"),
    ("boolean", "t", "maybe"),
    ("text", 'tab\t, "quote", \\N,\r\nline é', None),
    ("varchar(3)", "äöü", "abc "),
    ("char(3)", "ab ", "abcd"),
    ("name", "short", "n" * 64),
    ('"char"', "c", "cc"),
    ("date", "2024-02-29", "2023-02-29"),
    ("time", "23:59:59.999999", "25:00"),
    ("timetz", "10:00:00+02", "x"),
    ("timestamp(0)", "1999-12-31 23:59:59", "2024-01-01 00:00:00.5"),
    ("timestamptz", "infinity", "03/04/2024"),
    ("interval", "1 year 2 mons -3 days +04:05:06", "soon"),
    ("uuid", "00112233-4455-6677-8899-aabbccddeeff", "0011"),
    ("json", '{"b":  1, "a": 1.50}', "{"),
    ("jsonb", '{"a": [1, null]}', '"\\u0000"'),
    ("bytea", "\\x005c0aff", None),
    ("money", "$1.50", "1.505"),
    ("inet", "10.0.0.1", "10.0.0.256"),
    ("bit(3)", "101", "1010"),
    ("int[]", "{1,NULL,3}", "{x}"),
    ("varchar(2)[]", '{ab,"\\\\"}', "{abc}"),
    ("int4range", "[1,5)", "[5,1)"),
    ("point", "(1,2)", "(1)"),
    ("tsquery", "'a' & 'b'", "a b"),
    ("mood", "happy", "angry"),
    ("code", "AB", "ABC"),
    ("positive", "7", "0"),
    ("pair", "(,)", "(1)"),
]

POSTGRES_TYPE_DEFINITIONS = """
create type mood as enum ('happy', 'sad');
create domain short as varchar(2);
create domain code as short;
create domain positive as int check (value > 0);
create type pair as (a int, b text);
"""


def json_lines(stint, name):
    return [json.loads(line) for line in stint.read(name).splitlines()]


def rejected_lines(stint):
    return [reject["line"] for reject in json_lines(stint, "rejects.jsonl")]
