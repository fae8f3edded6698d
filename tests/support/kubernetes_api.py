"""A stand-in for the calls with which a leader makes its workers' Job. tests/platforms has the real API server."""
import json
import ssl
import subprocess

from support.api import Api, reply

JOBS = "/apis/batch/v1/namespaces/batch/jobs"
OWNER = {"apiVersion": "batch/v1", "kind": "Job", "name": "leader", "uid": "7"}
LABEL = {"valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['controller-uid']"}}}


class KubernetesApi(Api):
    """It starts no pods. `created` holds every Job that it was asked for, and `objects` what is there now."""

    def __init__(self, stint):
        super().__init__()
        self.answer, self.created = self.route, []
        account = stint.write("account/token", "the-token").parent
        stint.write("account/namespace", "batch")
        request = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out ca.crt -subj /CN=test -addext"
        subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1"], cwd=account, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(account / "ca.crt", account / "key.pem")
        self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        stint.env.update(KUBERNETES_SERVICE_HOST="127.0.0.1", KUBERNETES_SERVICE_PORT=self.server.server_port)
        stint.env.update(STINT_SERVICE_ACCOUNT=account, STINT_POD_NAME="leader-0")
        variables = [{"name": "JOB_COMPLETION_INDEX"}, {"name": "STINT_RUN_KEY", **LABEL}]
        self.container = {"name": "stint", "args": ["run", "stint.yml"], "env": variables}
        self.objects = {
            "/api/v1/namespaces/batch/pods/leader-0": {
                "metadata": {"labels": {"team": "a", "job-name": "leader"}, "ownerReferences": [OWNER]},
                "spec": {"nodeName": "a", "containers": [self.container]},
            },
            f"{JOBS}/leader": {**OWNER, "metadata": OWNER},
        }

    def workers(self):
        return [job for path, job in self.objects.items() if "stint-workers" in path]

    def route(self, request):
        if request.headers["Authorization"] != "Bearer the-token":
            return reply({"message": "Unauthorized"}, 401)
        if (request.method, request.path) == ("POST", JOBS):
            self.created.append(job := json.loads(request.body))
            taken = self.objects.setdefault(f"{JOBS}/{job['metadata']['name']}", job) is not job
            return reply({"message": "already exists"}, 409) if taken else reply(job, 201)
        if request.path not in self.objects:
            return reply({"message": "not found"}, 404)
        return reply(self.objects.pop(request.path) if request.method == "DELETE" else self.objects[request.path])
