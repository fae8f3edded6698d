"""SeaweedFS as an S3 store. Tests look into it through its filer, which shares no code path with S3 signing."""
import contextlib
import json
import random
import socket
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

from support.conda import conda_programs
from support.servers import Server, wait_until

KEY_ID, SECRET = "test-key-id", "test/secret+key"
fetch = build_opener(ProxyHandler({})).open


def free_port_pair():
    """SeaweedFS also listens 10000 above each port that it is given."""
    while True:
        port = random.randrange(11000, 22000)
        with contextlib.suppress(OSError), socket.socket() as low, socket.socket() as high:
            low.bind(("127.0.0.1", port))
            high.bind(("127.0.0.1", port + 10000))
            return port


def store(url, content):
    """SeaweedFS refuses files while it starts, and while it adds volumes."""

    def taken():
        with contextlib.suppress(OSError), fetch(Request(url, content, {"Content-Type": "text/plain"}, method="PUT")):
            return True

    wait_until(taken, f"SeaweedFS to take {url}")


class Seaweed(Server):
    def start(self):
        self.port, master, volume, filer = (free_port_pair() for _ in range(4))
        self.endpoint, self.filer = f"http://127.0.0.1:{self.port}", f"http://127.0.0.1:{filer}/buckets/bucket"
        identity = {"name": "test", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        flags = (
            f"server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.port={master} "
            f"-volume.port={volume} -filer.port={filer} -master.volumeSizeLimitMB=256 -volume.max=50 "
            f"-s3 -s3.port={self.port} -s3.port.iceberg=0 -s3.config=s3.json"
        )
        self.spawn(conda_programs("seaweedfs", "seaweedfs") / "weed", *flags.split())
        store(f"{self.filer}/ready", b"x" * 5000)

    def environment(self):
        return {"AWS_ENDPOINT_URL": self.endpoint, "AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}


class BucketPlace:
    """As FolderPlace, for a prefix of the bucket `bucket`."""

    has_globs = True
    options = ""

    def __init__(self, server, prefix):
        self.prefix, self.filer = prefix, f"{server.filer}/{prefix}"

    def url(self, name):
        return f"s3://bucket/{self.prefix}/{quote(name, safe='/*')}"

    def put(self, name, content):
        store(f"{self.filer}/{quote(name)}", content)

    def get(self, name):
        return fetch(f"{self.filer}/{quote(name)}").read()

    def names(self, folder=""):
        try:
            listing = fetch(Request(f"{self.filer}/{quote(folder)}?limit=5000", headers={"Accept": "application/json"}))
        except OSError:
            return []
        found = []
        for entry in json.load(listing)["Entries"] or []:
            name = folder + entry["FullPath"].rsplit("/", 1)[1]
            found += self.names(name + "/") if entry["Mode"] >> 31 else [name]
        return sorted(found)
