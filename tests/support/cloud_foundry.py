"""A stand-in for Cloud Foundry's v3 API and its UAA, after the reference's pages on tasks. Tasks run under bash."""
import json
import socket
import subprocess
import uuid
from urllib.parse import parse_qsl

from support.api import Api, reply

APP = "ccc25a0f-c8f4-4b39-9f1b-de9f328d0ee5"
CLIENT = {"client_id": "batch", "client_secret": "open&sesame+100%"}
CREATE_KEYS = {"command", "name", "memory_in_mb", "disk_in_mb", "droplet_guid", "log_rate_limit_in_bytes_per_second"}
# Smaller than any client asks for, so that each must follow the pages.
PAGE = 2


def refusal(status, title, detail):
    return reply({"errors": [{"code": 10008, "title": title, "detail": detail}]}, status)


class CloudFoundry(Api):
    """`tasks` begins with the leader's own. With `quota`, only so many more may run."""

    def __init__(self, stint):
        super().__init__()
        self.stint, self.answer = stint, self.route
        self.tokens, self.processes, self.quota = [], {}, None
        limits = {"memory_in_mb": 128, "disk_in_mb": 300, "log_rate_limit_in_bytes_per_second": -1}
        self.tasks = [
            {"guid": socket.gethostname(), "name": "leader", "state": "RUNNING", "droplet_guid": "d1", **limits}
        ]
        application = {"cf_api": self.url, "application_id": APP, "limits": {"mem": 128, "disk": 1024}}
        stint.env["VCAP_APPLICATION"] = json.dumps(application)

    def __exit__(self, *_):
        super().__exit__()
        for process in self.processes.values():
            process.kill()
            process.wait()

    def workers(self):
        return [task for task in self.tasks if task["name"] != "leader"]

    def route(self, request):
        call = request.method, *request.path.strip("/").split("/")
        if call == ("GET", ""):
            return reply({"links": {"self": {"href": self.url}, "uaa": {"href": f"{self.url}/uaa"}}})
        if call == ("POST", "uaa", "oauth", "token"):
            return self.grant(request)
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or token not in self.tokens:
            return refusal(401, "CF-InvalidAuthToken", "Invalid Auth Token")
        if call == ("GET", "v3", "apps", APP, "tasks"):
            return self.list(request.query)
        if call == ("POST", "v3", "apps", APP, "tasks"):
            return self.create(json.loads(request.body))
        if call == ("GET", "v3", "apps", APP, "processes", "task"):
            return reply({"type": "task", "memory_in_mb": 64, "disk_in_mb": 256})
        for task in self.tasks:
            if call == ("POST", "v3", "tasks", task["guid"], "actions", "cancel"):
                return self.cancel(task)
        return refusal(404, "CF-ResourceNotFound", "Not found")

    def grant(self, request):
        is_form = request.headers["Content-Type"] == "application/x-www-form-urlencoded"
        if not is_form or dict(parse_qsl(request.body.decode())) != {"grant_type": "client_credentials", **CLIENT}:
            return reply({"error": "unauthorized", "error_description": "Bad credentials"}, 401)
        self.tokens.append(uuid.uuid4().hex)
        return reply({"access_token": self.tokens[-1], "token_type": "bearer", "expires_in": 599})

    def list(self, query):
        page, _ = int(query.pop("page", 1)), query.pop("per_page", None)
        found = [task for task in self.tasks if all(task[key[:-1]] in query[key].split(",") for key in query)]
        following = {"href": f"{self.url}/v3/apps/{APP}/tasks?page={page + 1}"} if page * PAGE < len(found) else None
        pagination = {"total_results": len(found), "next": following}
        return reply({"pagination": pagination, "resources": found[(page - 1) * PAGE : page * PAGE]})

    def create(self, given):
        if set(given) - CREATE_KEYS or len(given["command"]) > 4096:
            return refusal(422, "CF-UnprocessableEntity", "Unknown field(s), or too long a command")
        if len(self.processes) == self.quota:
            return refusal(422, "CF-UnprocessableEntity", "memory_in_mb exceeds space memory quota")
        task = {"guid": str(uuid.uuid4()), "state": "RUNNING", "memory_in_mb": 1024, "disk_in_mb": 1024, **given}
        env = {name: str(value) for name, value in self.stint.env.items()}
        with open(self.stint.folder / f"{task['guid']}.log", "wb") as log:
            self.processes[task["guid"]] = subprocess.Popen(
                ["bash", "-c", task["command"]], env=env, cwd="/", stderr=log
            )
        self.tasks.append(task)
        return reply(task, 202)

    def cancel(self, task):
        if task["state"] in ("SUCCEEDED", "FAILED"):
            return refusal(
                422, "CF-UnprocessableEntity", f"Task state is {task['state']} and therefore cannot be canceled"
            )
        task["state"] = "CANCELING"
        self.processes[task["guid"]].terminate()
        return reply(task, 202)
