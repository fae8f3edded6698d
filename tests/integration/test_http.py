import json
import time
from urllib.parse import parse_qsl

import pytest
from support.api import Api, reply

AWKWARD = 'a"b\\c & d=é/?#'
QUICK_RETRY = "retry: {limit: 2, backoff: 1ms}"


@pytest.fixture
def api():
    with Api() as server:
        yield server


def bodies(api):
    return [json.loads(request.body) for request in api.requests]


def keys(api):
    return [request.headers["Idempotency-Key"] for request in api.requests]


def numbers(stint, count):
    stint.write("in.csv", "id\n" + "".join(f"{n}\n" for n in range(count)))
    return "read: {csv: in.csv, fields: {id: int}}\n"


def test_values_stay_text_in_the_url_and_the_body(stint, api):
    stint.job(
        f"""
        jobs:
          job:
            params: {{v: {{type: text}}, n: {{type: int}}}}
            steps:
              - name: json
                http: {api.url}/x/${{v}}?v=${{v}}
                json: {{a: "<${{v}}>", n: "${{n}}", list: [1.50, "2", no, 012, true, null]}}
              - name: form
                http: {api.url}
                form: {{v: "${{v}}", w: 1}}
        """
    )
    stint.run("run", f"v={AWKWARD}", "n=7")
    first, second = api.requests
    assert (first.method, first.path.count("/"), first.query) == ("POST", 2, {"v": AWKWARD})
    assert json.loads(first.body) == {"a": f"<{AWKWARD}>", "n": 7, "list": [1.5, "2", "no", "012", True, None]}
    assert parse_qsl(second.body.decode()) == [("v", AWKWARD), ("w", "1")]


def test_a_reply_gives_values_to_later_steps_with_every_digit(stint, api):
    api.answer = lambda request: reply(b'{"meta": {"sum": 12345678901234567890.12}, "id": "x"}')
    steps = f"[{{name: a, http: '{api.url}', into: {{sum: meta.sum, id: id}}}}, {{name: b, print: '${{sum}} ${{id}}'}}]"
    stint.job(f"jobs: {{job: {{steps: {steps}}}}}")
    assert stint.run().stdout == "12345678901234567890.12 x\n"


def test_retries_heed_retry_after_and_keep_their_key(stint, api):
    times = []

    def answer(request):
        times.append(time.monotonic())
        return reply(status=429, headers={"Retry-After": 1}) if len(times) == 1 else reply(status=503)

    api.answer = answer
    stint.step(f"http: {api.url}\nmethod: POST\n{QUICK_RETRY}")
    assert "503" in stint.run(code=1).stderr
    api.answer = lambda request: reply()
    stint.run()
    stint.run()
    assert times[1] - times[0] >= 1
    assert len(keys(api)) == 5 and len(set(keys(api)[:4])) == 1 and keys(api)[4] != keys(api)[0]


@pytest.mark.parametrize(
    "answer, code, message",
    [
        (reply(b"no\n  entry", 403), 2, "403: no entry"),
        (reply(status=301, headers={"Location": "/new"}), 1, "redirect to /new"),
        (reply(b"x" * 5000), 1, "longer than the limit"),
        (reply(headers={"Content-Length": 1}), 1, "gave up"),
    ],
)
def test_a_failed_request_says_why(stint, api, answer, code, message):
    api.answer = lambda request: answer
    timeout = "50ms" if message == "gave up" else "1m"
    stint.step(f"http: ${{env.HOOK}}\ntext: hello\nmax_reply_size: 1KB\ntimeout: {timeout}\n{QUICK_RETRY}")
    log = stint.run(code=code, env={"HOOK": api.url + "/hook/unguessable"}).stderr
    assert message in log and "unguessable" not in log


def test_a_killed_writer_repeats_only_requests_with_the_same_key(stint, api):
    launches = []

    def answer(request):
        if len(api.requests) == 15:
            launches[0].kill()
        return reply()

    api.answer = answer
    stint.step(numbers(stint, 30) + f"write: {{http: '{api.url}'}}\nchunk: 10")
    launches.append(stint.start())
    stint.finish(launches[0], code=-9)
    stint.run()
    assert len(api.requests) == 35
    assert list(dict(zip(keys(api), bodies(api))).values()) == [{"id": n} for n in range(30)]


def test_a_refused_batch_loses_only_its_bad_record(stint, api):
    taken = []

    def answer(request):
        if 5 in (batch := json.loads(request.body)):
            return reply(b"five is bad", 422)
        taken.append(batch)
        return reply()

    api.answer = answer
    write = f"write: {{http: '{api.url}', batch: 4, json: '${{record.id}}'}}\n"
    stint.step(numbers(stint, 10) + write + "skip: {limit: 1, rejects: rejects.jsonl}")
    stint.run()
    assert taken == [[0, 1, 2, 3], [4], [6], [7], [8, 9]]
    assert "five is bad" in stint.read("rejects.jsonl")


def test_requests_keep_to_the_rate_and_carry_the_jobs_key(stint, api):
    stint.step(numbers(stint, 5) + f"write: {{http: '{api.url}', rate: 10/s, idempotency_key: 'k${{record.id}}'}}")
    start = time.monotonic()
    stint.run()
    assert time.monotonic() - start >= 0.4
    assert keys(api) == [f"k{n}" for n in range(5)]


def test_the_processor_takes_fields_and_a_miss_is_a_bad_record(stint, api):
    replies = {"/0": reply({"a": {"n": 5}, "x": 1}), "/1": reply(status=404), "/2": reply({"a": {"n": "many"}})}
    api.answer = lambda request: replies.get(request.path, reply(status=410))
    process = (
        f"process:\n  - {{http: '{api.url}/${{record.id}}', accept: 410, fields: {{n: {{type: int, path: a.n}}}}}}\n"
    )
    stint.step(numbers(stint, 4) + process + "write: {csv: '-'}\nskip: {limit: 2, rejects: rejects.jsonl}")
    assert stint.run().stdout == "id,n\n0,5\n3,\n"
    assert "404" in stint.read("rejects.jsonl") and "many" in stint.read("rejects.jsonl")


def test_a_preview_posts_nothing(stint, api):
    stint.step(numbers(stint, 2) + f"process: [{{http: '{api.url}', method: POST}}]\nwrite: {{http: '{api.url}'}}")
    stint.run("preview")
    assert not api.requests


def paged(request):
    """Serves 25 records, 10 a page, in every style at once."""
    query = request.query
    start = int(query.get("from", 0)) + 10 * (int(query.get("page", 1)) - 1) + int(query.get("after", -1)) + 1
    ids = list(range(start, min(start + 10, 25)))
    link = f"?from={start + 10}&token={query.get('token', '')}" if start + 10 < 25 else None
    headers = {"Link": f'</?from=0>; rel="first", <{link}>; rel="next"'} if link else {}
    return reply({"data": [{"id": n} for n in ids], "links": {"next": link}, "more": bool(link)}, headers=headers)


PAGINGS = ["", "next: links.next", "cursor: {param: after, path: data.-1.id}", "page: page, more: more", "offset: from"]


@pytest.mark.parametrize("paging", PAGINGS)
@pytest.mark.parametrize("query", ["", "?token=unguessable"])
def test_every_page_is_read_once_across_a_kill(stint, api, sqlite, paging, query):
    api.answer = paged
    read = f"read: {{http: '{api.url}/{query}', records: data, fields: {{id: int}}, {paging}}}\n"
    stint.step(read + "write: {table: t, create: true}\nchunk: 6")
    stint.run(code=-9, env={"STINT_FAULT": "block.sent:4:kill"})
    assert b"unguessable" not in b"".join(path.read_bytes() for path in stint.folder.glob("test.db*"))
    stint.run()
    assert sqlite.rows("select id from t order by 1") == [(n,) for n in range(25)]


@pytest.mark.parametrize(
    "options, body, code, message",
    [
        ("records: data, page: p", {"data": [{"id": 1}]}, 2, "repeats an earlier"),
        ("records: data, cursor: {param: c, path: c}", {"data": [{"id": 1}], "c": "x"}, 2, "repeats an earlier"),
        ("records: data", {"data": [{"id": 1}], "next": "/2"}, 2, "more pages follow"),
        ("records: data", {"data": [{"id": 1}], "nextRecordsUrl": "/2"}, 2, "nextRecordsUrl says"),
        ("records: data, next: nxt", {"data": [{"id": 1}], "a": {"b": {"NextToken": "x"}}}, 2, "a.b.NextToken says"),
        ("records: items", {"data": [{"id": 1}]}, 3, "set records:"),
        ("", b"<html>", 1, "not JSON"),
    ],
)
def test_wrong_paging_never_passes_for_a_whole_load(stint, api, options, body, code, message):
    api.answer = lambda request: reply(body)
    stint.step(f"read: {{http: '{api.url}', {options}}}\nwrite: {{csv: out.csv}}")
    assert message in stint.run(code=code).stderr
    assert not (stint.folder / "out.csv").exists()


def test_a_single_page_may_lack_its_link(stint, api):
    body = {"data": [{"id": 1, "next": 2}], "next_update": "soon", "next_page": 0, "meta": {"has_more": False}}
    api.answer = lambda request: reply(body)
    stint.step(f"read: {{http: '{api.url}', records: data, next: next}}\nwrite: {{csv: '-'}}")
    assert stint.run().stdout == "id,next\n1,2\n"
    api.answer = lambda request: reply(body, headers={"Link": "</2>; rel=next"})
    assert "Link header says" in stint.run(code=2).stderr


@pytest.mark.parametrize("paging", PAGINGS)
def test_a_restart_notices_that_counted_pages_have_shifted(stint, api, sqlite, paging):
    api.answer = paged
    read = f"read: {{http: '{api.url}/', records: data, fields: {{id: int}}, {paging}}}\n"
    stint.job(
        f"jobs: {{job: {{every: month, steps: [{{name: s, {read.strip()}, write: {{table: t, create: true}}}}]}}}}"
    )
    stint.env.update(STINT_THREADS=1, STINT_TEST_CLOCK=1710000000)
    stint.run(code=-9, env={"STINT_FAULT": "block.sent:2:kill"})
    assert sqlite.value("select count(*) from t") == 10

    def without_the_first(request):
        request.query.setdefault("after", 0)
        return paged(request)

    api.answer = without_the_first
    if "cursor" in paging:
        stint.run()
        assert sqlite.column("select id from t order by 1") == list(range(25))
    else:
        assert "have changed" in stint.run(code=3).stderr


@pytest.mark.parametrize(
    "answers",
    [
        [reply(status=504), reply(status=409)],
        [reply(status=409, headers={"Retry-After": 0})],
        [reply(status=403, headers={"Retry-After": 0})],
    ],
)
def test_a_refusal_that_will_pass_makes_no_record_bad(stint, api, answers):
    waiting = list(answers)
    api.answer = lambda request: waiting.pop(0) if waiting else reply()
    stint.step(numbers(stint, 1) + f"write: {{http: '{api.url}'}}\n{QUICK_RETRY}")
    stint.run()
    assert bodies(api) == [{"id": 0}] * (len(answers) + 1)


def test_a_next_link_to_another_server_gets_no_credentials(stint, api):
    with Api() as other:
        api.answer = lambda request: reply([{"id": 1}], headers={"Link": f"<{other.url}>; rel=next"})
        other.answer = lambda request: reply([{"id": 2}])
        stint.step(f"read: {{http: '{api.url}', auth: sesame}}\nwrite: {{csv: '-'}}")
        assert stint.run().stdout == "id\n1\n2\n"
    assert [r.headers["Authorization"] for r in api.requests + other.requests] == ["Bearer sesame", None]


def test_a_fetched_token_is_used_but_never_stored(stint, api, sqlite):
    statuses = [400, 200]
    api.answer = lambda r: reply({"access_token": "unguessable"}, 200 if r.path == "/login" else statuses.pop(0))
    stint.job(
        f"""
        jobs:
          job:
            steps:
              - {{name: login, http: '{api.url}/login', into: access_token, allow_start_if_complete: true}}
              - {{name: call, http: '{api.url}/call', auth: '${{access_token}}'}}
        """
    )
    log = stint.run(code=1).stderr + stint.run().stderr
    assert [request.headers["Authorization"] for request in api.requests] == [None, "Bearer unguessable"] * 2
    assert b"unguessable" not in log.encode() + b"".join(path.read_bytes() for path in stint.folder.glob("test.db*"))
