"""Servers for remote places, and one way for tests to look into a place of any kind."""
import getpass
import os
import signal
from pathlib import Path
from urllib.parse import quote

from support.servers import Server, free_port

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    log_format short '$request_method $uri $status $http_range';
    access_log access.log short;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    client_max_body_size 0; sendfile on;
    server {{
        listen 127.0.0.1:{port}; listen 127.0.0.1:{tls_port} ssl;
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        root files; dav_methods PUT DELETE; create_full_put_path on;
        auth_basic files; auth_basic_user_file users;
    }}
}}
"""


class Nginx(Server):
    """Serves and takes files, for the user `reader`, over HTTP and HTTPS."""

    password = "open-sesame"

    def start(self):
        self.tls_port = free_port()
        self.certificate = self.folder / "certificate.pem"
        (self.folder / "files").mkdir()
        (self.folder / "users").write_text(f"reader:{{PLAIN}}{self.password}\n")
        (self.folder / "nginx.conf").write_text(NGINX.format(port=self.port, tls_port=self.tls_port))
        request = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out certificate.pem -subj /CN=test"
        self.call("openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1")
        self.spawn("/usr/sbin/nginx", "-p", self.folder, "-e", "stderr", "-c", "nginx.conf")


class Sshd(Server):
    """SFTP for the user who runs the tests, with the private key `key`."""

    stop_signal = signal.SIGTERM

    def start(self):
        for name in "host", "key":
            self.call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name)
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        self.key = self.folder / "key"
        self.known_hosts = self.folder / "known_hosts"
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {(self.folder / 'host.pub').read_text()}")
        self.url = f"sftp://{getpass.getuser()}@127.0.0.1:{self.port}"
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.folder / "host",
            "AuthorizedKeysFile": self.folder / "key.pub",
            "StrictModes": "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "PidFile": "none",
            "Subsystem": "sftp internal-sftp",
            "ForceCommand": "internal-sftp",
        }
        (self.folder / "config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        self.spawn("/usr/sbin/sshd", "-D", "-e", "-f", self.folder / "config")


class FolderPlace:
    """A place whose files lie in a local folder. `options` is the one line of YAML that reaches it."""

    def __init__(self, folder, base=None, options=""):
        self.folder, self.base, self.options = folder, base, options
        self.has_globs = not (base or "").startswith("http")
        folder.mkdir()

    def url(self, name):
        return f"{self.base}/{quote(name, safe='/*')}" if self.base else f"{self.folder}/{name}"

    def put(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content)

    def get(self, name):
        return (self.folder / name).read_bytes()

    def names(self):
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*") if path.is_file())


def web_place(nginx, name):
    options = f"auth: {{user: reader, password: {nginx.password}}}"
    return FolderPlace(nginx.folder / "files" / name, f"http://127.0.0.1:{nginx.port}/{name}", options)


def sftp_place(sshd, name):
    options = f"sftp: {{key: {sshd.key}, known_hosts: {sshd.known_hosts}}}"
    return FolderPlace(sshd.folder / name, f"{sshd.url}{sshd.folder}/{name}", options)
