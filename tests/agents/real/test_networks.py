"""A program's proxy and certificates count wherever it would read them, with the gateway as without."""

import ssl
import subprocess

import pytest

from tests.agents.model.server import Say
from tests.agents.real.programs import at_home, one_task, work
from tests.agents.real.sealing import base_urls
from tests.gateway.certificates import company_certificates


@pytest.fixture
def company(sandbox, model):
    """The provider has a certificate of the company's own CA, and a name that only the proxy can find."""
    model.tls, authority = company_certificates(sandbox.outside)
    sandbox.env |= base_urls("https://provider.test")
    return authority


def claude_settings(sandbox, variables):
    at_home(sandbox, ".claude/settings.json", {"env": variables})


def dotenv(name):
    return lambda sandbox, variables: at_home(
        sandbox, name, "".join(f'{k}="{v}"\n' for k, v in variables.items())
    )


def shell(sandbox, variables):
    sandbox.env |= variables


PLACES = {
    "claude's settings": ("claude", claude_settings),
    "claude's older file": (
        "claude",
        lambda sandbox, variables: at_home(sandbox, ".claude.json", {"env": variables}),
    ),
    "codex's .env": ("codex", dotenv(".codex/.env")),
    "gemini's .env": ("gemini", dotenv(".gemini/.env")),
    "aider's .env": ("aider", dotenv(".env")),
    "opencode's shell": ("opencode", shell),
}


def run(sandbox, model, program, *flags):
    model.script = lambda request: work(program, request)
    one_task(sandbox, program)
    done = sandbox.supervise("run", "--json", *flags)
    assert not any("127.0.0.1" in request.headers["host"] for request in model.requests if request.via_proxy)
    return done.json["tasks"][0], done.text


@pytest.mark.parametrize("place", PLACES)
def test_the_gateway_takes_the_programs_own_proxy(sandbox, model, company, place):
    program, put = PLACES[place]
    sandbox.env |= {"NODE_EXTRA_CA_CERTS": company, "SSL_CERT_FILE": company}
    put(sandbox, {"HTTPS_PROXY": model.url})
    task, _ = run(sandbox, model, program)
    assert task["requests"]["total"] == len(model.requests) > 0
    assert all(request.via_proxy for request in model.requests)


def test_claudes_settings_may_hold_all_of_it(sandbox, model, company):
    claude_settings(
        sandbox, {"HTTP_PROXY": model.url, "NO_PROXY": "other.test", "NODE_EXTRA_CA_CERTS": company}
    )
    task, _ = run(sandbox, model, "claude")
    assert task["requests"]["total"] == len(model.requests) > 0


@pytest.mark.parametrize(
    ("command", "more"), [("claude", {"NO_PROXY": "other.test"}), ("$(echo cla)ude", {})]
)
def test_claude_sends_its_proxy_no_key_when_it_is_no_preset(sandbox, model, company, command, more):
    claude_settings(sandbox, {"HTTPS_PROXY": model.url, "NODE_EXTRA_CA_CERTS": company} | more)
    model.script = lambda request: Say("Done.")
    if not more:  # the gateway does not know that it is Claude Code, and so takes no proxy
        sandbox.env |= base_urls(model.url)
    one_task(sandbox, {"command": ["sh", "-c", f"{command} -p"]})
    sandbox.supervise("run")
    assert model.requests
    assert not any(request.path.startswith("http") for request in model.requests)


def test_a_proxy_for_https_gets_no_key_that_is_meant_for_this_machine(sandbox, model):
    claude_settings(sandbox, {"HTTPS_PROXY": model.url})
    run(sandbox, model, "claude")
    assert not any(request.via_proxy for request in model.requests)


def test_a_no_proxy_that_we_cannot_add_to_sends_the_program_round(sandbox, model, company):
    dotenv(".codex/.env")(
        sandbox, {"HTTPS_PROXY": model.url, "NO_PROXY": "other.test", "SSL_CERT_FILE": company}
    )
    task, text = run(sandbox, model, "codex")
    assert "codex goes round the gateway: its own NO_PROXY" in text
    assert (task["requests"], task["tokens_from"]) == (None, ["agent"])


def test_a_client_certificate_sends_claude_round(sandbox, model, company):
    own = sandbox.outside / "client.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=me -keyout client.key -out client.pem"
    subprocess.run(command.split(), cwd=sandbox.outside, check=True, capture_output=True)
    model.tls.load_verify_locations(own)
    model.tls.verify_mode = ssl.CERT_REQUIRED
    sandbox.env |= base_urls(model.url.replace("http:", "https:")) | {"NODE_EXTRA_CA_CERTS": company}
    keys = {"CLAUDE_CODE_CLIENT_CERT": str(own), "CLAUDE_CODE_CLIENT_KEY": str(own.with_suffix(".key"))}
    claude_settings(sandbox, keys)
    task, text = run(sandbox, model, "claude")
    assert "claude goes round the gateway: the gateway cannot show its client certificate" in text
    assert (task["attempts"], task["tokens_from"]) == (1, ["agent"])


def test_trust_that_the_gateway_cannot_find_sends_the_program_round(sandbox, model, company):
    """As with a root that is only in the macOS keychain."""
    sandbox.env |= base_urls(model.url.replace("http:", "https:")) | {"NODE_TLS_REJECT_UNAUTHORIZED": "0"}
    task, text = run(sandbox, model, "claude")
    assert "claude goes round the gateway: the certificate of 127.0.0.1" in text
    assert (task["state"], task["attempts"]) == ("landed", 2)
    tried = sandbox.supervise("doctor", "--quick", "--agent", "claude").text
    assert "claude answered" in tried and "goes round the gateway" in tried
