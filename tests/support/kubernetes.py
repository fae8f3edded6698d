"""A real Kubernetes control plane on loopback: etcd, the API server and the Job controllers. No pod runs."""
import base64
import contextlib
import json
import subprocess

from support.conda import conda_programs
from support.servers import Server, free_port, wait_until
from support.shell import run


class Kubernetes(Server):
    token = "test-token"

    def __init__(self):
        super().__init__()
        self.programs = conda_programs("kubernetes", "kubernetes-server=1.34", "kubernetes-client=1.34", "etcd")
        self.url = f"https://127.0.0.1:{self.port}"
        self.authority = self.folder / "certs/apiserver.crt"
        self.config = self.folder / "kubeconfig"
        self.helpers = []

    def kubectl(self, *arguments, **options):
        return run(
            self.programs / "kubectl",
            f"--kubeconfig={self.config}",
            f"--cache-dir={self.folder}/cache",
            *arguments,
            **options,
        )

    def items(self, kind, *arguments):
        return json.loads(self.kubectl("get", kind, "-o", "json", *arguments))["items"]

    def launch_helper(self, program, *flags):
        with open(self.folder / f"{program}.log", "wb") as log:
            self.helpers.append(
                subprocess.Popen([self.programs / program, *flags], cwd=self.folder, stdout=log, stderr=log)
            )

    def answers(self):
        with contextlib.suppress(AssertionError):
            return self.kubectl("get", "namespace", "default")
        return False

    def start(self):
        etcd = f"http://127.0.0.1:{free_port()}"
        self.launch_helper(
            "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        )
        run("openssl", "genrsa", "-out", self.folder / "accounts.key", "2048")
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        self.config.write_text(
            json.dumps(
                {
                    "apiVersion": "v1",
                    "kind": "Config",
                    "current-context": "test",
                    "clusters": [
                        {"name": "test", "cluster": {"server": self.url, "certificate-authority": str(self.authority)}}
                    ],
                    "users": [{"name": "test", "user": {"token": self.token}}],
                    "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                }
            )
        )
        flags = f"""--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={self.port}
            --endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens.csv --authorization-mode=RBAC
            --service-cluster-ip-range=10.0.0.0/24 --service-account-key-file=accounts.key
            --service-account-signing-key-file=accounts.key --service-account-issuer=https://127.0.0.1"""
        self.spawn(self.programs / "kube-apiserver", *flags.split())
        self.launch_helper(
            "kube-controller-manager",
            f"--kubeconfig={self.config}",
            "--leader-elect=false",
            "--secure-port=0",
            "--controllers=job,cronjob,serviceaccount,garbagecollector",
        )
        wait_until(lambda: self.items("serviceaccounts"), "the controllers")
        self.kubectl(
            "label",
            "namespace",
            "default",
            *(f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")),
        )

    def stop(self):
        super().stop()
        for helper in self.helpers:
            helper.kill()
            helper.wait()

    def end_pod(self, pod, code):
        """Reports, as a node would, that the pod's one container has exited."""
        container = pod["spec"]["containers"][0]
        ended = {
            "name": container["name"],
            "image": container["image"],
            "imageID": "",
            "ready": False,
            "restartCount": 0,
            "state": {"terminated": {"exitCode": code}},
        }
        status = {"status": {"phase": "Failed" if code else "Succeeded", "containerStatuses": [ended]}}
        self.kubectl(
            "patch", "pod", pod["metadata"]["name"], "--subresource=status", "--type=merge", "-p", json.dumps(status)
        )

    def lay_out_pod(self, pod, root):
        """Writes the pod's volumes under `root` and returns its container's arguments and environment, as a node would."""
        container = pod["spec"]["containers"][0]
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        for mount in container["volumeMounts"]:
            folder = root / mount["mountPath"].lstrip("/")
            folder.mkdir(parents=True, exist_ok=True)
            for name, content in self.files_of(volumes[mount["name"]]).items():
                (folder / name).write_bytes(content)
        env = {
            "HOSTNAME": pod["spec"].get("hostname", pod["metadata"]["name"]),
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": self.port,
        }
        env.update({variable["name"]: value_of(variable, pod) for variable in container["env"]})
        env["SERVICE_BINDING_ROOT"] = f"{root}{env['SERVICE_BINDING_ROOT']}"
        return container["args"], env

    def files_of(self, volume):
        if "configMap" in volume:
            data = json.loads(self.kubectl("get", "configmap", volume["configMap"]["name"], "-o", "json"))["data"]
            return {name: text.encode() for name, text in data.items()}
        if "secret" in volume:
            data = json.loads(self.kubectl("get", "secret", volume["secret"]["secretName"], "-o", "json"))["data"]
            return {name: base64.b64decode(text) for name, text in data.items()}
        return {}


def value_of(variable, pod):
    if "valueFrom" not in variable:
        return variable["value"]
    member, _, key = variable["valueFrom"]["fieldRef"]["fieldPath"].removeprefix("metadata.").partition("['")
    return pod["metadata"][member][key[:-2]] if key else pod["metadata"][member]
