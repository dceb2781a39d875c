"""Short tasks on one warm Gemini CLI worker, beside the `gemini` preset, which starts it for each.

A task is two model requests and one new file, and all twenty must land. The suite needs Linux and npm. Each
side runs once, one after the other, so a load that changes between them can move the ratio under its target.
"""

import contextlib
import json
import os
import re
from collections.abc import Iterator

from benchmarks.harness import Bench, Row, Sample, faster, require
from tests.agents.install import BIN, install_gemini
from tests.agents.model import gemini
from tests.agents.model.server import Call, ModelServer, Request, Say
from tests.agents.network import Network

TASKS = 20
MODEL = "gemini-2.5-pro"


def _script(request: Request) -> Call | Say:
    (path,) = re.findall(r"Write (\S+) now", request.prompt)
    return Say("Done.") if request.results else Call("write_file", {"file_path": path, "content": path})


def _run(bench: Bench, network: Network, name: str, agent: dict[str, object]) -> Sample:
    root, paths = bench.folder / name, [f"notes/{number:02}.txt" for number in range(TASKS)]
    tasks = [{"id": f"t{n}", "paths": [path], "prompt": f"Write {path} now."} for n, path in enumerate(paths)]
    bench.git(bench.folder, "init", "-q", root)
    spec = {"jobs": 1, "defaults": {"agent": "it"}, "agents": {"it": agent}, "tasks": tasks}
    (root / "tasks.yaml").write_text(json.dumps(spec))
    (root / "ownership.yaml").write_text("owners: {notes: {paths: [notes]}}")
    bench.git(root, "add", ".")
    bench.git(root, "commit", "-qm", "Start")
    sample = bench.time([*network.prefix, "supervise", "run"], root)
    require(bench.git(root, "ls-files", "notes").split() == paths, f"not all of the {name} tasks landed")
    require(all((root / path).read_text() == path for path in paths), f"a {name} task wrote the wrong text")
    return sample


def measure(bench: Bench) -> Iterator[Row]:
    install_gemini()
    with (
        contextlib.closing(Network()) as network,
        contextlib.closing(ModelServer(network.listener, [gemini])) as model,
    ):
        model.script = _script
        bench.env["PATH"] = os.pathsep.join([str(BIN), bench.env["PATH"]])
        bench.env["GOOGLE_GEMINI_BASE_URL"] = model.url
        # One round, since the cold side takes over a minute. The warm side pays for any first start.
        warm = _run(bench, network, "warm", {"acp": ["gemini", "--acp", f"--model={MODEL}"]})
        cold = _run(bench, network, "cold", {"preset": "gemini", "model": MODEL})
    yield faster(f"{TASKS} one-edit tasks, `--jobs 1`", warm, cold, at_least=3)
