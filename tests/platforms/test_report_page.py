"""The report in headless Chromium. STINT_SCREENSHOTS names a folder that keeps the pictures."""
import contextlib
import functools
import http.server
import json
import os
import shutil
import subprocess
import threading
import urllib.request
from base64 import b64decode
from pathlib import Path

import pytest
from support import busy_month
from support.operating import add_springs_run
from support.servers import free_port, wait_until

QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync --hide-scrollbars"
MARKUP = '</title></svg><script>document.title="taken"</script><img src=/taken>'

# The lowest contrast of any text against what lies behind it, as WCAG defines it.
LOWEST_CONTRAST = """
    const light = color => color.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
        .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
        .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
    const behind = element => {
        const color = getComputedStyle(element).backgroundColor;
        return color == "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : color;
    };
    return Math.min(...[...document.querySelectorAll("body :not(svg *)")].map(element => {
        const pair = [light(getComputedStyle(element).color), light(behind(element))];
        return Math.max(...pair) / Math.min(...pair);
    }));
"""


class Browser:
    """A session of ChromeDriver's."""

    def __init__(self, port, profile):
        self.url = f"http://127.0.0.1:{port}/session"
        flags = [*QUIET.split(), f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        options = {"goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags}}
        self.url += "/" + self.post("", capabilities={"alwaysMatch": options})["sessionId"]

    def post(self, path, method="POST", **body):
        request = urllib.request.Request(self.url + path, json.dumps(body).encode(), method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
            return json.load(reply)["value"]

    def devtools(self, command, **parameters):
        return self.post("/goog/cdp/execute", cmd=command, params=parameters)

    def evaluate(self, script):
        return self.post("/execute/sync", script=script, args=[])

    def view(self, url, width, scheme):
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False)
        self.devtools("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.post("/url", url=url)

    def screenshot(self, path):
        width, height = self.evaluate("return [innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
        path.write_bytes(
            b64decode(self.devtools("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"])
        )


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    port = free_port()
    with subprocess.Popen(["chromedriver", f"--port={port}"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            wait_until(lambda: "successfully" in driver.stdout.readline(), "ChromeDriver")
            session = Browser(port, tmp_path_factory.mktemp("profile"))
            yield session
            session.post("", method="DELETE")
        finally:
            driver.terminate()


@contextlib.contextmanager
def served_report(stint, env=None):
    """Yields the page's URL and the paths that are asked for."""
    stint.write("report.html", stint.run("report", env=env).stdout)
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=stint.folder)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/report.html", asked
        finally:
            server.shutdown()


def test_the_page_is_readable_in_light_and_dark_and_on_a_phone(stint, browser):
    busy_month.fill(stint, 28)
    backgrounds = {}
    with served_report(stint, busy_month.at("2024-03-28 08:00")) as (url, asked):
        for width, scheme in [(1100, "light"), (1100, "dark"), (360, "light"), (360, "dark")]:
            browser.view(url, width, scheme)
            browser.screenshot(Path(os.environ.get("STINT_SCREENSHOTS", stint.folder)) / f"{scheme}-{width}.png")
            assert browser.evaluate("return document.documentElement.scrollWidth") == width
            assert browser.evaluate(LOWEST_CONTRAST) >= 4.5
            drawings = "return [...document.querySelectorAll('svg')].map(drawing => drawing.clientWidth)"
            assert min(browser.evaluate(drawings)) > 80
            backgrounds[scheme] = browser.evaluate("return getComputedStyle(document.body).backgroundColor")
    assert backgrounds["light"] != backgrounds["dark"]
    assert set(asked) == {"/report.html"}


def test_stored_markup_stays_text_and_long_words_stay_on_a_phone(stint, sqlite, browser):
    stint.step("print: hi")
    stint.run()
    add_springs_run(sqlite, 50, "FAILED", MARKUP + "x" * 2000, job=MARKUP)
    with served_report(stint) as (url, asked):
        browser.view(url, 360, "light")
    assert browser.evaluate("return [document.title, document.scripts.length, document.images.length]") == [
        "stint report",
        0,
        0,
    ]
    assert MARKUP in browser.evaluate("return [...document.querySelectorAll('h3')].map(name => name.textContent)")
    assert browser.evaluate("return document.documentElement.scrollWidth") == 360
    assert asked == ["/report.html"]
