"""Turns a sandbox into one whose commands find the pinned agents, the scripted model and no other host."""

import contextlib
import os

from tests.agents.install import BIN, PROGRAMS
from tests.agents.model import anthropic, chat, gemini, responses
from tests.agents.model.server import ModelServer
from tests.agents.network import Network


def base_urls(url):
    return {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1", "GOOGLE_GEMINI_BASE_URL": url}


@contextlib.contextmanager
def scripted_model(sandbox):
    # Without this, PATH could supply the developer's own copy.
    assert all((BIN / name).exists() for name in PROGRAMS), "run `make test-agents`"
    network = Network()
    server = ModelServer(network.listener, [anthropic, chat, gemini, responses])
    (sandbox.folder / "tmp").mkdir()
    # Else Codex spends five seconds of each run on a report that cannot be sent.
    (sandbox.folder / "home/.codex").mkdir()
    (sandbox.folder / "home/.codex/config.toml").write_text("analytics.enabled = false\n")
    sandbox.prefix = network.prefix
    sandbox.env |= {
        "PATH": os.pathsep.join([str(BIN), sandbox.env["PATH"]]),
        "TMPDIR": str(sandbox.folder / "tmp"),
        **base_urls(server.url),
        # Downloads that could only fail here, some of them slowly.
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "npm_config_offline": "true",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    with contextlib.closing(network), contextlib.closing(server):
        yield server
    assert not server.crashes, server.crashes[0]
