"""An HTTP API on loopback whose answers a test writes."""
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


def reply(body=b"", status=200, headers=None, cut=None):
    """A body that is not bytes is sent as JSON. With `cut`, the connection closes after so many bytes of it."""
    return status, headers or {}, body if isinstance(body, bytes) else json.dumps(body).encode(), cut


class Api:
    """`answer` takes a request and returns a `reply`. `requests` holds all that came."""

    def __init__(self):
        self.requests = []
        self.answer = lambda request: reply()
        api = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def respond(self):
                url = urlsplit(self.path)
                request = SimpleNamespace(
                    method=self.command,
                    target=self.path,
                    path=url.path,
                    query=dict(parse_qsl(url.query)),
                    headers=self.headers,
                    body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
                )
                api.requests.append(request)
                status, headers, body, cut = api.answer(request)
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body[:cut])
                self.close_connection = cut is not None

            do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
