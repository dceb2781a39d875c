"""A user's checkout, with the real toolchains on PATH and every registry on loopback."""

import hashlib
import json
import os
import subprocess

from tests.harness import NOBODY_LISTENS, SUPERVISE, Sandbox
from tests.run.project import Outcome
from tests.toolchains.install import LINKS
from tests.toolchains.ordinary import as_ordinary_user, hand_over

WORKSPACES = ["overlay", "copy"]
#: As on macOS, where a copy is a plain folder on the disk of the checkout and the stores.
PLAIN_COPY = "plain-copy"


def _settings(url):
    return {
        # Anything else that a tool asks for fails at once.
        **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), NOBODY_LISTENS),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1"),
        "UV_DEFAULT_INDEX": f"{url}/simple",
        "UV_PYTHON_DOWNLOADS": "never",
        "PIP_INDEX_URL": f"{url}/simple",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PDM_PYPI_URL": f"{url}/simple",
        "PDM_CHECK_UPDATE": "false",
        "POETRY_KEYRING_ENABLED": "false",
        "GOPROXY": f"{url}/go",
        "GOSUMDB": "off",
        "GOTOOLCHAIN": "local",
        "CGO_ENABLED": "0",
        "MISE_OFFLINE": "1",
        "MISE_DISABLE_VERSION_CHECK": "1",
        "TURBO_TELEMETRY_DISABLED": "1",
        "TURBO_NO_UPDATE_NOTIFIER": "1",
    }


def _home_files(url):
    yarn = f"npmRegistryServer: {url}/npm\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n"
    cargo = f'source.crates-io.replace-with = "ours"\nsource.ours.registry = "sparse+{url}/cargo/"\n'
    return {
        ".npmrc": f"registry={url}/npm/\nupdate-notifier=false\naudit=false\nfund=false\n",
        ".config/pnpm/config.yaml": "updateNotifier: false\n",
        ".yarnrc": f'registry "{url}/npm/"\ndisable-self-update-check true\n',
        ".yarnrc.yml": yarn,
        ".cargo/config.toml": cargo,
    }


class Checkout(Sandbox):
    def __init__(self, folder, registry):
        self.ordinary = False
        super().__init__(folder)
        self.url, self.home = registry.url, folder / "home"
        self.env |= _settings(registry.url)
        # Not the developer's PATH, which may hold other versions of these tools.
        folders = [LINKS / "common", SUPERVISE.parent, "/usr/local/bin", "/usr/bin", "/bin"]
        self.env["PATH"] = os.pathsep.join(map(str, folders))
        self.write({self.home / name: text for name, text in _home_files(registry.url).items()})

    def use(self, variant):
        """Puts first on PATH one of the programs that have a folder of their own."""
        self.env["PATH"] = f"{LINKS / variant}{os.pathsep}{self.env['PATH']}"

    def drop_privileges(self):
        if os.geteuid() == 0:
            (self.folder / "mounts").mkdir()
            self.prefix, self.ordinary = as_ordinary_user(self.folder / "mounts"), True
            hand_over(self.folder)
        assert self.sh("id -u") != "0"

    def write(self, files):
        """A dict is written as JSON."""
        super().write({name: json.dumps(it) if isinstance(it, dict) else it for name, it in files.items()})
        if self.ordinary:
            hand_over(self.folder)

    def git(self, *args):
        return self._output("git", *args)

    def sh(self, script):
        return self._output("sh", "-ec", script)

    def _output(self, *argv):
        options = {"cwd": self.repo, "env": self.env, "stdin": subprocess.DEVNULL}
        done = subprocess.run([*self.prefix, *argv], capture_output=True, text=True, timeout=300, **options)
        assert done.returncode == 0, f"{argv}\n{done.stdout}{done.stderr}"
        return done.stdout.rstrip("\n")

    def propose(self):
        """Commits the project, and then the file that `plan --write` proposes."""
        self.commit()
        self.supervise("plan", "--write")
        self.commit()

    def configure(self, **keys):
        """Commits an ownership.yaml with one owner, `all`, and these keys."""
        self.commit({"ownership.yaml": {"owners": {"all": {"paths": ["."]}}, **keys}})

    def run(self, isolation, **tasks):
        """Each task is (owner, script), and exclusive without an owner. The outcome's `text` has the logs."""
        listed = [
            {"id": name, "run": f"set -e\n{script}", **({"owner": owner} if owner else {"exclusive": True})}
            for name, (owner, script) in tasks.items()
        ]
        self.write({self.outside / "tasks.yaml": {"tasks": listed}})
        if isolation == PLAIN_COPY:
            self.env["SUPERVISE_NO_NAMESPACES"], isolation = "1", "copy"
        process = self.start("run", self.outside / "tasks.yaml", "--json", "--isolation", isolation)
        outcome = Outcome(self.finish(process, expect=None))
        assert outcome.json, outcome.text
        for log in sorted((self.repo / ".git").rglob("*.log")):
            outcome.text += f"\n--- {log}\n{log.read_text(errors='replace')[-2000:]}"
        return outcome

    def lands(self, isolation, owner, script):
        outcome = self.run(isolation, task=(owner, script))
        assert outcome.states == {"task": "landed"}, outcome.text

    def installed(self, *elsewhere):
        """The state of every ignored file, and of all in the folders `elsewhere`."""
        ignored = self.git("ls-files", "-z", "--others", "--ignored", "--exclude-standard").split("\0")[:-1]
        paths = [*(self.repo / name for name in ignored), *(p for top in elsewhere for p in top.rglob("*"))]
        return {str(path): _state(path) for path in paths}


def _state(path):
    if path.is_symlink():
        return os.readlink(path)
    return path.is_file() and (path.stat().st_mode, hashlib.sha256(path.read_bytes()).hexdigest())
