import gzip
import json
import os
import signal
import zipfile

import pytest
from support.api import Api, reply
from support.place_contract import ROWS, PlaceContract, zipped
from support.places import FolderPlace, Nginx, Sshd, sftp_place, web_place
from support.proxy import SilentProxy
from support.servers import wait_until


@pytest.fixture(scope="module")
def nginx():
    with Nginx() as server:
        yield server


@pytest.fixture(scope="module")
def sshd():
    with Sshd() as server:
        yield server


@pytest.fixture
def api():
    with Api() as server:
        yield server


class TestPlaces(PlaceContract):
    @pytest.fixture(params=["local", "http", "sftp"])
    def place(self, request, tmp_path):
        if request.param == "local":
            return FolderPlace(tmp_path / "place[1]")
        server, make = {"http": ("nginx", web_place), "sftp": ("sshd", sftp_place)}[request.param]
        return make(request.getfixturevalue(server), tmp_path.name)


def test_tls_is_verified(stint, nginx):
    web_place(nginx, "tls").put("a.csv", ROWS)
    step = f"copy: https://reader:{nginx.password}@127.0.0.1:{nginx.tls_port}/tls/a.csv\nto: a.csv\n"
    stint.step(step)
    assert "ca_file" in stint.run(code=2).stderr
    stint.step(step + f"ca_file: {nginx.certificate}")
    stint.run()
    assert stint.read("a.csv").encode() == ROWS


def test_a_wrong_password_is_exit_2(stint, nginx):
    stint.step(f"copy: http://reader:not-the-word@127.0.0.1:{nginx.port}/a.csv\nto: a.csv")
    log = stint.run(code=2).stderr
    assert "401" in log and "not-the-word" not in log


def test_the_secrets_of_a_url_are_not_stored_and_a_load_still_resumes(stint, nginx, sqlite):
    web_place(nginx, "secret").put("a.csv", ROWS)
    stint.step("read: {csv: '${env.SOURCE}'}\nwrite: {table: t, create: true}\nchunk: 5000")
    url = f"http://reader:{nginx.password}@127.0.0.1:{nginx.port}/secret/a.csv?token="
    log = stint.run(code=-9, env={"SOURCE": url + "first-token", "STINT_FAULT": "block.sent:3:kill"}).stderr
    log += stint.run(env={"SOURCE": url + "second-token"}).stderr
    assert sqlite.rows("select count(*) from t") == [(30000,)]
    kept = log.encode() + b"".join(path.read_bytes() for path in stint.folder.glob("test.db*"))
    assert nginx.password.encode() not in kept and b"-token" not in kept


def test_credentials_follow_a_redirect_only_on_the_same_server(stint, api):
    with Api() as other:
        other.answer = lambda request: reply(b"data")
        hops = {"/a": "/b", "/b": other.url + "/c"}
        api.answer = lambda request: reply(status=302, headers={"Location": hops[request.path]})
        stint.step(f"copy: {api.url}/a\nto: got\nauth: {{token: sesame}}\nheaders: {{X-Key: sesame}}")
        stint.run()
    assert stint.read("got") == "data"
    assert all((r.headers["Authorization"], r.headers["X-Key"]) == ("Bearer sesame", "sesame") for r in api.requests)
    assert not any("sesame" in str(request.headers) for request in other.requests)


def test_a_copy_keeps_one_servers_credentials_from_the_other(stint, api):
    with Api() as other:
        api.answer = lambda request: reply(b"data")
        stint.step(f"copy: {api.url}/a\nto: {other.url}/in/\nauth: {{token: sesame}}")
        stint.run()
    assert [(r.path, r.body, r.headers["Authorization"]) for r in other.requests] == [("/in/a", b"data", None)]


def test_the_proxy_variable_is_heeded(stint, api):
    with Api() as origin:
        api.answer = lambda request: reply(b"data")
        stint.step(f"copy: {origin.url}/a\nto: got")
        stint.run(env={"http_proxy": api.url})
    assert api.requests[-1].target == f"{origin.url}/a" and not origin.requests


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("second_tag", ['"1"', '"2"'])
def test_a_cut_download_goes_on_only_in_the_same_version(stint, api, ranges, second_tag):
    def answer(request):
        if request.headers["Range"] != "bytes=100000-":
            return reply(ROWS, headers={"ETag": '"1"'}, cut=100000)
        part = {"Content-Range": f"bytes 100000-{len(ROWS) - 1}/{len(ROWS)}"}
        tag = {"ETag": second_tag}
        return reply(ROWS[100000:], 206, {**tag, **part}) if ranges else reply(ROWS, headers=tag)

    api.answer = answer
    stint.step(f"copy: {api.url}/a\nto: got")
    if second_tag == '"1"':
        stint.run()
        assert stint.read("got").encode() == ROWS
    else:
        assert "changed while" in stint.run(code=1).stderr
        assert not (stint.folder / "got").exists()


def test_a_stop_ends_the_wait_for_a_silent_server(stint, api):
    api.answer = lambda request: reply(b"id\n", headers={"Content-Length": 1000})
    stint.step(f"read: {{csv: '{api.url}/a.csv', encoding: latin1}}\nwrite: {{csv: out.csv}}")
    launch = stint.start()
    wait_until(lambda: any(not request.headers["Range"] for request in api.requests), "the download")
    launch.send_signal(signal.SIGTERM)
    stint.finish(launch, code=143)


@pytest.mark.parametrize("upload", [False, True])
@pytest.mark.parametrize("stopped", [False, True])
def test_a_silent_sftp_server_holds_up_neither_a_retry_nor_a_stop(stint, sshd, sqlite, upload, stopped):
    stint.write("from", ROWS * 4)
    with SilentProxy(sshd.port, len(ROWS)) as proxy:
        stint.write("known_hosts", sshd.known_hosts.read_text().replace(f":{sshd.port} ", f":{proxy.port} "))
        remote = f"{sshd.url.replace(f':{sshd.port}', f':{proxy.port}')}{stint.folder}/"
        places = f"copy: from\nto: {remote}to" if upload else f"copy: {remote}from\nto: to"
        timeout = "1h" if stopped else "1s"
        stint.step(f"{places}\nsftp: {{key: {sshd.key}, known_hosts: known_hosts}}\nidle_timeout: {timeout}")
        launch = stint.start()
        wait_until(lambda: proxy.has_cut, "the silence")
        if stopped:
            launch.terminate()
        log = stint.finish(launch, code=143 if stopped else 0).stderr
    assert sqlite.column("select status from BATCH_JOB_EXECUTION") == ["STOPPED" if stopped else "COMPLETED"]
    assert stopped or ("was silent" in log and stint.read("to").encode() == ROWS * 4)


def test_an_unknown_host_key_is_refused(stint, sshd):
    wrong = f"[127.0.0.1]:{sshd.port} {(sshd.folder / 'key.pub').read_text().strip()}"
    for known_hosts in f", known_hosts: '{wrong}'", ", known_hosts: /dev/null", "":
        stint.step(f"copy: {sshd.url}{sshd.folder}/host.pub\nto: got\nsftp: {{key: {sshd.key}{known_hosts}}}")
        assert "known_hosts" in stint.run(code=2).stderr


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_a_file_replaced_over_sftp_keeps_its_mode(stint, sshd, mode):
    stint.write("from", "new")
    stint.write("out/the pay", "old")
    stint.write("out/not the pay.txt", "other")
    (stint.folder / "out/the pay").chmod(mode)
    options = f"sftp: {{key: {sshd.key}, known_hosts: {sshd.known_hosts}}}"
    stint.step(f"copy: from\nto: {sshd.url}{stint.folder}/out/the%20pay\n{options}")
    stint.run()
    assert (stint.read("out/the pay"), (stint.folder / "out/the pay").stat().st_mode & 0o777) == ("new", mode)


def test_each_of_many_files_replaced_over_sftp_keeps_its_own_mode(stint, sshd):
    modes = {f"{n}.csv": [0o600, 0o644, 0o640][n % 3] for n in range(12)}
    for name, mode in modes.items():
        stint.write(f"in/{name}", "new")
        stint.write(f"out/{name}", "old").chmod(mode)
    options = f"sftp: {{key: {sshd.key}, known_hosts: {sshd.known_hosts}}}"
    stint.step(f"copy: in/*.csv\nto: {sshd.url}{stint.folder}/out/\n{options}")
    stint.run()
    written = {path.name: (path.read_text(), path.stat().st_mode & 0o777) for path in (stint.folder / "out").iterdir()}
    assert written == {name: ("new", mode) for name, mode in modes.items()}


def test_a_mode_that_changes_between_steps_is_kept_over_sftp(stint, sshd):
    stint.write("from", "new")
    stint.write("out/pay", "old").chmod(0o644)
    access = f"sftp: {{key: {sshd.key}, known_hosts: {sshd.known_hosts}}}"
    copy = f"copy: from, to: '{sshd.url}{stint.folder}/out/pay', {access}"
    steps = f"[{{name: a, {copy}}}, {{name: b, exec: [chmod, '600', out/pay]}}, {{name: c, {copy}}}]"
    stint.job(f"jobs: {{job: {{steps: {steps}}}}}")
    stint.run()
    assert (stint.folder / "out/pay").stat().st_mode & 0o777 == 0o600


def test_sftp_keys_come_from_a_binding_as_text(stint, sshd):
    credentials = {"private_key": sshd.key.read_text(), "known_hosts": sshd.known_hosts.read_text()}
    services = {"user-provided": [{"name": "bank", "label": "user-provided", "tags": [], "credentials": credentials}]}
    stint.step(f"copy: {sshd.url}{sshd.folder}/host.pub\nto: got\nsftp: bank")
    stint.run(env={"VCAP_SERVICES": json.dumps(services), "STINT_DATABASE_URL": "sqlite:test.db"})
    assert stint.read("got") == (sshd.folder / "host.pub").read_text()


def test_two_files_never_become_one(stint):
    stint.write("a/x.csv", "a")
    stint.write("b/x.csv", "b")
    stint.step("move: '*/x.csv'\nto: done/")
    assert "both become" in stint.run(code=2).stderr
    assert (stint.read("a/x.csv"), stint.read("b/x.csv")) == ("a", "b")


def test_nothing_to_move_is_an_error_unless_this_instance_moved_it(stint, database):
    stint.step("move: in/*.csv\nto: done/")
    stint.write("done/yesterday.csv", "a")
    for _ in range(2):
        assert "if_none" in stint.run(code=1).stderr
    stint.write("in/today.csv", "b")
    stint.run(code=-9, env={"STINT_FAULT": "step.worked:1:kill"})
    assert "moved already" in stint.run().stderr
    assert "if_none" in stint.run(code=1).stderr


def test_an_upload_that_is_sent_to_a_login_page_keeps_its_source(stint, api):
    api.answer = lambda request: reply(status=303, headers={"Location": "/login"}) if request.body else reply()
    stint.write("a.csv", "only copy")
    stint.step(f"move: a.csv\nto: {api.url}/in/")
    assert "redirect to /login" in stint.run(code=1).stderr
    assert stint.read("a.csv") == "only copy"


@pytest.mark.parametrize("name, pack", [("a.csv.gz", gzip.compress), ("a.csv.zip", zipped)])
def test_no_record_of_a_damaged_archive_is_committed(stint, sqlite, name, pack):
    stored = pack(ROWS, 0) if pack is gzip.compress else pack("a.csv", ROWS, zipfile.ZIP_STORED)
    stint.write(name, stored.replace(b"\n1,Z", b"\n7,Z"))
    sqlite.run("create table t (id int, name text)")
    stint.step(f"read: {{csv: {name}}}\nwrite: {{table: t}}\nchunk: 5000")
    assert "damaged" in stint.run(code=3).stderr
    assert sqlite.value("select count(*) from t") == 0
    stint.write(name, stored)
    stint.run()
    assert sqlite.value("select count(distinct id) from t") == 30000


def test_a_copy_repacks_on_request(stint):
    stint.write("a.txt", b"Z\xfcrich")
    stint.step("copy: a.txt\nto: a.zip\nencoding: latin1\nrepack: true")
    stint.run()
    stint.step("copy: a.zip\nto: '-'\nrepack: true")
    assert stint.run().stdout == "Zürich"


def test_wait_ends_when_a_file_is_old_enough_or_at_its_timeout(stint):
    path = stint.write("in/a.csv", "")
    stint.step("wait: in/*.csv\nmin_age: 1h\npoll: 10ms\ntimeout: 30ms")
    assert "in vain" in stint.run(code=1).stderr
    os.utime(path, (0, 0))
    stint.run()


def test_wait_ends_when_a_query_is_true(stint, postgres):
    postgres.run("create table t (id int)")
    stint.step("wait:\nquery: select count(*) from t\npoll: 10ms")
    launch = stint.start()
    assert any(b"waiting for" in line for line in launch.stderr)
    postgres.run("insert into t values (1)")
    stint.finish(launch)
