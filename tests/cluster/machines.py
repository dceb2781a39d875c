"""A real Dask scheduler and workers. Each worker has a network namespace and a home of its own.

A link joins each to the hub: the namespace of the scheduler and the supervisor. Nothing leads out.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil

from tests.harness import sealed_environment, wait_until

DASK = Path(sys.executable).parent / "dask"
_IP = shutil.which("ip", path=f"{os.defpath}:/usr/sbin:/sbin")
_HUB = "10.9.0.1"
_IS_ROOT = os.geteuid() == 0


class Namespace:
    """`prefix` runs a command inside."""

    def __init__(self, within=None):
        user = [] if _IS_ROOT or within else ["--user", "--map-root-user"]
        hold = ["unshare", "--net", *user, "sh", "-c", "echo; read -r until_we_end"]
        pipe = subprocess.PIPE
        self._holder = subprocess.Popen([*(within.prefix if within else ()), *hold], stdin=pipe, stdout=pipe)
        if not _IP or not self._holder.stdout.readline():
            raise OSError("a cluster is tested in network namespaces, which need Linux, unshare and ip")
        self.pid = self._holder.pid
        user = [] if _IS_ROOT else ["--user", "--preserve-credentials"]
        self.prefix = ["nsenter", f"--target={self.pid}", "--net", *user]
        self.ip("link set lo up")

    def ip(self, *commands):
        subprocess.run([*self.prefix, _IP, "-batch", "-"], input="\n".join(commands), text=True, check=True)

    def close(self):
        self._holder.communicate()


def certify(folder):
    """Dask's variables for one certificate, which is its own authority."""
    folder.mkdir()
    key, cert = str(folder / "key.pem"), str(folder / "cert.pem")
    asked = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test"
    subprocess.run(["openssl", *asked.split(), "-keyout", key, "-out", cert], check=True, capture_output=True)
    files = {"CA_FILE": cert}
    for role in ("CLIENT", "SCHEDULER", "WORKER"):
        files |= {f"{role}__CERT": cert, f"{role}__KEY": key}
    return {f"DASK_DISTRIBUTED__COMM__TLS__{name}": file for name, file in files.items()}


class Daemon:
    def __init__(self, namespace, home, variables, arguments, ready):
        self.namespace, self.home, self.log = namespace, home, home / "dask.log"
        self._env = sealed_environment(home) | variables
        self._arguments, self._ready, self.process = arguments, ready, None

    def start(self):
        if not self.process or self.process.poll() is not None:
            with self.log.open("w") as log:
                self.process = subprocess.Popen(
                    [*self.namespace.prefix, DASK, *self._arguments],
                    cwd=self.home,
                    env=self._env | {"DASK_TEMPORARY_DIRECTORY": str(self.home)},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )

    def await_ready(self):
        wait_until(lambda: self._ready in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def commands(self):
        """The live processes that it has started for supervise."""
        found = (
            (it.info["environ"] or {}, it.info["cmdline"])
            for it in psutil.process_iter(["environ", "cmdline"])
        )
        return [line for env, line in found if env.get("HOME") == str(self.home) and "SUPERVISE_TREE" in env]


class Cluster:
    """Without `tls`, the scheduler is reached on the hub's loopback."""

    def __init__(self, folder, tls=True):
        self._folder, self.hub, self.workers = folder, Namespace(), {}
        self.hub.ip(f"address add {_HUB}/32 dev lo")
        self.variables = certify(folder / "certificates") if tls else {}
        self._protocol = "tls" if tls else "tcp"
        self.address = f"tls://{_HUB}:8786" if tls else "tcp://127.0.0.1:8786"
        self._namespaces = [self.hub]
        self._common = ["--protocol", self._protocol, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        host = ["--host", _HUB if tls else "127.0.0.1"]
        self.scheduler = Daemon(
            self.hub,
            folder / "scheduler",
            self.variables,
            ["scheduler", *host, *self._common],
            "Scheduler at",
        )

    def add(self, name, slots=1, host=None, **variables):
        """With `host`, it runs in the hub and listens there."""
        number, namespace = len(self._namespaces), self.hub
        if not host:
            self._namespaces.append(namespace := Namespace(self.hub))
            host = f"10.9.{number}.2"
            self.hub.ip(
                f"link add to-{name} type veth peer name uplink netns {namespace.pid}",
                f"address add 10.9.{number}.1/24 dev to-{name}",
                f"link set to-{name} up",
            )
            namespace.ip(
                f"address add {host}/24 dev uplink",
                "link set uplink up",
                f"route add {_HUB} via 10.9.{number}.1",
            )
        flags = [
            "--name",
            name,
            "--host",
            host,
            "--nthreads",
            str(slots),
            "--no-nanny",
            "--memory-limit",
            "0",
        ]
        arguments = ["worker", self.address, *flags, *self._common]
        variables = self.variables | {"WORKER": name} | variables
        self.workers[name] = Daemon(namespace, self._folder / name, variables, arguments, "Registered to")
        return self.workers[name]

    def start(self):
        """Starts whatever is not running, and mends every link."""
        daemons = [self.scheduler, *self.workers.values()]
        for name, worker in self.workers.items():
            if worker.namespace is not self.hub:
                self.link(name, "up")
        for daemon in daemons:
            daemon.start()
        for daemon in daemons:
            daemon.await_ready()

    def link(self, name, state):
        self.hub.ip(f"link set to-{name} {state}")

    def remove(self, name):
        self.workers.pop(name).kill()

    def commands(self):
        return [line for worker in self.workers.values() for line in worker.commands()]

    def close(self):
        for daemon in (*self.workers.values(), self.scheduler):
            daemon.kill()
        for namespace in reversed(self._namespaces):
            namespace.close()
