"""`doctor --agent`: one small prompt to a real agent, in an empty repository, through the gateway."""

import contextlib
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from boundary.ownership import TASKS_FILE, Ownership, OwnershipSpec
from boundary.problems import InvalidInput, Problem, suggest
from boundary.schema import Document
from boundary.verdict import Scope
from boundary.words import count
from supervisor.agents.edit_hook import setup
from supervisor.agents.edit_hook.rules import Rules
from supervisor.agents.protocol import Outcome, Site
from supervisor.agents.registry import PRESETS, obstacle
from supervisor.config.spec import AgentSpec, TasksSpec
from supervisor.doctor.diagnosis import Finding
from supervisor.errors import SuperviseError
from supervisor.gateway.front import Gateway
from supervisor.git.command import Git, clean_environment
from supervisor.journal.measurements import TrafficRecord
from supervisor.processes.launcher import Launcher
from supervisor.run.lone_turn import LoneAgent

_PROMPT = "This is a connection test. Use no tool and change no file. Reply with the one word: OK\n"
_SECONDS = 90


def find_agent(name: str, root: Path) -> AgentSpec:
    """As in a task, the task file's names come before the presets'."""
    named: dict[str, AgentSpec] = {}
    if (file := root / TASKS_FILE).is_file():
        problems: list[Problem] = []
        named = dict(Document(file.read_bytes(), TASKS_FILE, problems).read(TasksSpec).agents)
        if problems:
            raise InvalidInput(problems)
    if name not in named and name not in PRESETS:
        raise SuperviseError(f"unknown agent '{name}'", suggest(name, {*named, *PRESETS}))
    agent = named.get(name, AgentSpec(preset=name))
    if [agent.preset in PRESETS, bool(agent.command), bool(agent.acp)].count(True) != 1:
        raise SuperviseError(
            f"agent '{name}' needs a known preset, a command or 'acp'", f"correct {TASKS_FILE}"
        )
    return agent


def try_agent(name: str, agent: AgentSpec, root: Path) -> Iterator[Finding]:
    if refusal := obstacle(agent, root):
        yield Finding("error", refusal.message, refusal.hint)
        return
    if argv := agent.command or agent.acp:  # its scripts are not in the empty repository
        paths = (root / word if os.sep in word or word != argv[0] else None for word in argv)
        words = tuple(str(p) if p and os.path.isfile(p) else w for p, w in zip(paths, argv, strict=True))
        agent = AgentSpec(acp=words) if agent.acp else AgentSpec(command=words)
    started = time.monotonic()
    with (
        tempfile.TemporaryDirectory(prefix="supervise-trial-", ignore_cleanup_errors=True) as folder,
        contextlib.closing(Gateway("record", os.environ, lambda request: None)) as gateway,
    ):
        outcome, tried = _converse(agent, Path(folder).resolve(), gateway)
    traffic = tried.traffic
    if failure := outcome.failure or (None if agent.preset else traffic.failure):
        hint = "run the program by hand, and check its login and model"
        yield Finding("error", f"{name} failed: {failure}", hint)
    else:
        text = f"{name} answered in {time.monotonic() - started:.1f} s: {outcome.summary or '(nothing)'}"
        yield Finding("ok", text)
    if tried.obstacle:
        yield Finding("warning", f"it goes round the gateway: {tried.obstacle}")
    if traffic.requests or traffic.tokens:
        yield _describe(traffic)
    elif not failure:
        hint = "its traffic is not paced, counted or held to a budget; see docs/reference/agents.md"
        yield Finding("warning", "no request came through the gateway, so it is unmetered", hint)


def _converse(agent: AgentSpec, folder: Path, gateway: Gateway) -> tuple[Outcome, LoneAgent]:
    root, scratch, log = folder / "repository", folder / "scratch", folder / "log"
    root.mkdir()
    Git(root).run("init", "--quiet")
    prompt = folder / "prompt.txt"
    prompt.write_text(_PROMPT)
    site = Site(root, scratch, prompt, {}, ())
    if not agent.acp:  # as in a run, so that a program which refuses the hook's settings is found out here
        rules = Rules(str(root), None, Scope(), Ownership(OwnershipSpec()), [], [], [])
        site = replace(site, hook=setup.install(rules, folder / "hook", folder))
    with contextlib.closing(Launcher(clean_environment())) as launcher:
        tried = LoneAgent(agent, gateway, lambda command: launcher.start(command, root), root)
        return tried.take_turn(site, {}, log, _SECONDS), tried


def _describe(traffic: TrafficRecord) -> Finding:
    text = f"the gateway saw {count(traffic.requests, 'request')}"
    if traffic.failure:
        return Finding("warning", f"{text}; the last failed: {traffic.failure}")
    if traffic.tokens is None:
        return Finding("warning", f"{text}, with no token counts", "a budget cannot stop this agent")
    tokens = count(traffic.tokens, "token") + " by the agent's own count" * (traffic.tokens_from == "agent")
    source = "by the agent" if "agent" in traffic.cost_from else "from list prices"
    cost = (
        "of unknown price"
        if traffic.cost_usd is None
        else f"about ${traffic.cost_usd:.4f} (estimated {source})"
    )
    return Finding("ok", f"{text}: {tokens}, {cost}")
