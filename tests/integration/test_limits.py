"""Each limit of docs/limits.md, and input that is made to be costly, under a cap on memory and CPU time."""
import gzip
import io
import resource
import subprocess
import zipfile

import pytest
from support.api import Api, reply
from support.stint import BINARY

MIB = 1 << 20
SANITIZED = any(mark in BINARY.read_bytes() for mark in (b"__asan_init", b"__tsan_init"))


def capped(stint, *arguments, code, mebibytes=128):
    """A launch that passes a cap is killed, or says that it is out of memory. Returns stderr."""

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20) if SANITIZED else (10, 10))
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_DATA, (mebibytes * MIB,) * 2)

    # The sanitizer maps terabytes, so it has to watch the resident size itself, and its realloc always copies.
    options = f"exitcode=99:quarantine_size_mb=4:hard_rss_limit_mb={2 * mebibytes}"
    launch = stint.start(*arguments, env={"ASAN_OPTIONS": options, "STINT_THREADS": 1}, preexec_fn=limit)
    return stint.finish(launch, code).stderr


def endless(start, repeated):
    """A gzip file whose gigabyte of text never ends what `start` begins."""
    return gzip.compress(start) + gzip.compress(repeated * (MIB // len(repeated)), 1) * 1024


def convert(stint, reader, content, options="", name="in", process="[]"):
    stint.write(name, content)
    stint.step(f"read: {{{reader}: {name}, {options}}}\nprocess: {process}\nwrite: {{jsonl: out.jsonl}}")


@pytest.mark.parametrize(
    "reader, options, start, repeated",
    [
        ("csv", "", b"", b"x"),
        ("csv", "", b"a\n", b"x"),
        ("csv", "", b'a\n"', b"x\n"),
        ("csv", "", b"a,b\n", b","),
        (
            "csv",
            "layouts: {a: {prefix: A, role: first, fields: [x]}, b: {prefix: B, role: middle, repeats: true, fields: [y]}}",
            b"A,1\n",
            b"B,12345\n",
        ),
        ("fixed", "fields: {a: {at: 1}}", b"", b"x"),
        ("jsonl", "", b'{"a": "', b"x"),
        ("json", "", b'[{"a": "', b"x"),
        ("json", "", b'[{"a": [', b"1,"),
        ("xml", "", b"<all><r><a>", b"x"),
        ("xml", "", b'<all><r a="', b"x"),
        ("xml", "", b"<all><r>", b"<a>12345678</a>\n"),
        ("xml", "", b"<all><!--", b"x"),
    ],
)
def test_a_record_without_an_end_is_refused(stint, reader, options, start, repeated):
    convert(stint, reader, endless(start, repeated), options, name="in.gz")
    assert "max_record_size" in capped(stint, "run", code=3)


@pytest.mark.parametrize("extension", ["zip", "zst"])
def test_other_compressions_are_read_no_further_than_the_record_limit(stint, extension):
    if extension == "zip":
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("in.csv", b"x" * 48 * MIB)
        content = packed.getvalue()
    else:
        content = subprocess.check_output(["zstd", "-c"], input=b"x" * MIB) * 1024
    convert(stint, "csv", content, "max_record_size: 1MB", name=f"in.{extension}")
    assert "max_record_size" in capped(stint, "run", code=3, mebibytes=48)


def test_a_zstd_window_of_a_gigabyte_is_refused(stint):
    convert(stint, "csv", subprocess.check_output(["zstd", "-c", "--long=30"], input=b"a\n1\n"), name="in.zst")
    assert "memory" in capped(stint, "run", code=3)


def wide(reader, count):
    names = [f"c{n}" for n in range(count)]
    if reader == "csv":
        return ",".join(names) + "\n" + ",".join(names) + "\n"
    if reader == "xml":
        return "<all><r>" + "".join(f"<{name}>1</{name}>" for name in names) + "</r></all>"
    return "{" + ",".join(f'"{name}":1' for name in names) + "}\n"


@pytest.mark.parametrize("reader", ["csv", "jsonl", "json", "xml"])
def test_a_record_has_at_most_4096_fields(stint, reader):
    convert(stint, reader, wide(reader, 4096))
    capped(stint, "run", code=0)
    assert stint.read("out.jsonl").count(":") == 4096
    for count in (4097, 200_000):
        convert(stint, reader, wide(reader, count))
        assert "4096" in capped(stint, "run", code=3)


@pytest.mark.parametrize("reader, most", [("jsonl", 512), ("json", 512), ("xml", 256)])
def test_records_nest_only_so_deep(stint, reader, most):
    def nested(depth):
        if reader == "xml":
            return "<a>" * depth + "x" + "</a>" * depth
        return '{"a":' * depth + "1" + "}" * depth

    convert(stint, reader, nested(most))
    capped(stint, "run", code=0)
    for depth in (most + 2, 500_000):
        convert(stint, reader, nested(depth))
        assert f"{most} deep" in capped(stint, "run", code=3)


LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    "entities, record",
    [
        (LAUGHS, "<r><a>&e12;</a></r>"),
        (LAUGHS, '<r a="&e12;"/>'),
        (LAUGHS.replace("ha", ""), "<r><a>&e12;</a></r>"),
        (f'<!ENTITY e "{"x" * 50_000}">', f"<r><a>{'&e;' * 50_000}</a></r>"),
        (f'<!ENTITY e "{"x" * 50_000}">', "<r><a>&e;</a></r>" * 50_000),
    ],
    ids=["text", "attribute", "empty", "quadratic", "spread"],
)
def test_xml_entities_expand_only_so_far(stint, entities, record):
    convert(stint, "xml", f"<!DOCTYPE all [{entities}]><all>{record}</all>")
    assert "entities" in capped(stint, "run", code=3)


def job_of(step):
    return f"jobs:\n  job:\n    steps:\n      - {{name: step, {step}}}\n"


def setting(expression):
    return job_of(f'read: {{csv: in}}, process: [{{set: {{b: "{expression}"}}}}], write: {{csv: out}}')


def listed(pattern, count):
    return ", ".join(pattern.replace("#", str(n)) for n in range(count))


JOB_FILES = {
    "size": (lambda: "#" * (2 * MIB + 1), "2 MiB"),
    "lists": (lambda: "jobs: " + "[" * MIB, "64"),
    "blocks": (lambda: "- " * 500_000, "64"),
    "aliases": (
        lambda: "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{listed(f'*a{n}', 9)}]\n" for n in range(30)),
        "200000",
    ),
    "merges": (
        lambda: "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60)),
        "200000",
    ),
    "anchors": (lambda: f"jobs: [{listed('&a# x', 50_000)}]", "1000"),
    "keys": (lambda: f"jobs: {{job: {{{listed('k#: x', 90_000)}}}}}", "unknown"),
    "jobs": (lambda: f"jobs: {{{listed('j#: {}', 1001)}}}", "1000"),
    "steps": (lambda: f"jobs: {{job: {{steps: [{listed('{name: s#, log: x}', 1001)}]}}}}", "1000"),
    "parameters": (
        lambda: f"jobs: {{job: {{params: {{{listed('p#: {}', 201)}}}, steps: [{{name: s, log: x}}]}}}}",
        "200",
    ),
    "writers": (lambda: job_of(f"read: {{csv: in}}, write: [{listed('{csv: out#}', 33)}]"), "32"),
    "fields": (lambda: job_of(f"read: {{csv: in, fields: [{listed('f#', 90_000)}]}}, write: {{csv: out}}"), "4096"),
    "new fields": (
        lambda: job_of(f"read: {{csv: in}}, process: [{{set: {{{listed('f#: 1', 60_000)}}}}}], write: {{csv: out}}"),
        "4096",
    ),
    "layouts": (
        lambda: job_of(
            f"read: {{csv: in, layouts: {{{listed('l#: {prefix: p#, fields: [a]}', 251)}}}}}, write: {{csv: out}}"
        ),
        "250",
    ),
    "width": (lambda: job_of("read: {fixed: in, fields: {a: {at: 1-2000000000}}}, write: {csv: out}"), "1048576"),
    "expression": (lambda: setting("1" + " " * MIB + "+ 1"), "1 MiB"),
    "brackets": (lambda: setting("(" * 400_000 + "1" + ")" * 400_000), "500"),
    "signs": (lambda: setting("- " * 400_000 + "1"), "500"),
    "chain": (lambda: setting("a::int" + "+1" * 400_000), "500"),
    "casts": (lambda: setting("a" + "::text" * 100_000), "500"),
    "operations": (lambda: setting("(" * 40 + "(a = 'x')" + " between true and true)" * 40), "100000"),
    "format": (lambda: setting(f"to_char(now(), '{'YYYY' * 100_000}')"), "1000"),
}


@pytest.mark.parametrize("name", JOB_FILES)
def test_a_job_file_past_a_limit_is_refused(stint, name):
    make, cause = JOB_FILES[name]
    stint.write("stint.yml", make())
    assert cause in capped(stint, "validate", code=2)


def test_jobs_that_each_run_the_next_twice_are_checked_quickly(stint):
    jobs = "".join(f"  j{n}: {{steps: [{{name: a, job: j{n + 1}}}, {{name: b, job: j{n + 1}}}]}}\n" for n in range(40))
    stint.write("stint.yml", f"jobs:\n{jobs}  j40: {{steps: [{{name: a, log: x}}]}}\n")
    capped(stint, "validate", code=0)


def test_a_large_job_file_within_the_limits_is_valid(stint):
    steps = listed("{name: s#, log: x}", 1000)
    stint.write("stint.yml", f"jobs: {{job: {{steps: [{steps}]}}}}")
    capped(stint, "validate", code=0)
    convert(stint, "csv", "a\n7\n", process=f'[{{filter: "{"(" * 200}a::int in ({listed("#", 50_000)}){")" * 200}"}}]')
    capped(stint, "run", code=0)
    assert stint.read("out.jsonl") == '{"a":"7"}\n'


@pytest.mark.parametrize(
    "expression, cause",
    [
        ("repeat(a, 2000000000)", "64 MiB"),
        ("lpad(a, 2000000000)", "64 MiB"),
        ("replace(repeat(a, 1000), 'a', repeat(a, 1000))", "64 MiB"),
        ("regexp_replace(repeat(a, 1000), 'a', repeat(a, 1000), 'g')", "64 MiB"),
        ("a ~ '^(a|aa)+(a|aa)+$'", "regular expression"),
        ("repeat('[', length(a) * 9999)::json", "512"),
    ],
)
def test_a_value_that_costs_too_much_makes_its_record_bad(stint, expression, cause):
    convert(stint, "csv", "a\n" + "a" * 60 + "!\n", process=f'[{{set: {{b: "{expression}"}}}}]')
    assert cause in capped(stint, "run", code=3, mebibytes=256)


def test_like_does_not_backtrack(stint):
    convert(stint, "csv", "a\n" + "a" * 5000 + "\n", process=f"[{{filter: \"a like '{'%a' * 40}%b_'\"}}]")
    capped(stint, "run", code=0)
    assert stint.read("out.jsonl") == ""


@pytest.mark.parametrize("compressed", [False, True])
def test_a_long_http_reply_is_refused(stint, compressed):
    body = b'[{"a": "' + b"x" * 40 * MIB
    with Api() as api:
        answer = reply(gzip.compress(body, 1), headers={"Content-Encoding": "gzip"}) if compressed else reply(body)
        api.answer = lambda request: answer
        stint.step(f"read: {{http: {api.url}}}\nwrite: {{jsonl: out.jsonl}}")
        assert "max_reply_size" in capped(stint, "run", code=1, mebibytes=96)
        assert len(api.requests) == 1


def test_redirects_end(stint):
    with Api() as api:
        api.answer = lambda request: reply(status=302, headers={"Location": f"/{len(api.requests)}"})
        stint.step(f"read: {{csv: {api.url}/in.csv}}\nwrite: {{jsonl: out.jsonl}}")
        assert "302" in capped(stint, "run", code=1)
        assert len(api.requests) == 11


def test_a_lookup_that_is_held_in_memory_reads_no_more_than_fits(stint, sqlite):
    rows = "with recursive n(id) as (select 1 union all select id + 1 from n where id < 400000) select id, printf('%200d', id) as name from n"
    convert(stint, "csv", "id\n1\n", process=f'[{{lookup: "{rows}", key: id, mode: memory, memory: 1MB}}]')
    assert "memory:" in capped(stint, "run", code=2, mebibytes=64)


@pytest.mark.parametrize(
    "step, cause",
    [
        ("exec: ['yes']\ninto: all", "1 MiB"),
        ("read: {csv: in}\nprocess: [{exec: [sh, -c, 'read record; cat /dev/zero']}]\nwrite: {csv: out}", "64 MiB"),
    ],
)
def test_a_program_that_writes_for_ever_is_ended(stint, step, cause):
    stint.write("in", "a\n1\n")
    stint.step(step)
    assert cause in capped(stint, "run", code=1, mebibytes=192)


def test_deep_bindings_are_refused(stint):
    stint.write("stint.yml", job_of("log: x"))
    stint.env["VCAP_SERVICES_FILE_PATH"] = stint.write("bindings.json", "[" * MIB)
    assert "VCAP_SERVICES" in capped(stint, "run", code=2)
