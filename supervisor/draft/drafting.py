"""Having an agent write a task file in a throwaway workspace, until `run` would take it."""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

import msgspec
import yaml

from boundary.ownership import TASKS_FILE, Ownership
from boundary.problems import InvalidInput, Problem
from boundary.text import MAX_BYTES
from supervisor.agents.protocol import Site
from supervisor.config.spec import AgentSpec
from supervisor.config.surroundings import Surroundings
from supervisor.config.task_file import read_tasks
from supervisor.config.tasks import Workload
from supervisor.draft.prompt import compose
from supervisor.errors import Interrupted, SuperviseError
from supervisor.gateway.front import Gateway
from supervisor.gateway.prices import Prices
from supervisor.git.preflight import require_head
from supervisor.git.repository import Repository
from supervisor.planning.policy import require_ownership
from supervisor.processes.ports import Ports
from supervisor.processes.protocol import Command, shell
from supervisor.run.additions import choose_agent
from supervisor.run.attempts.environment import refuse_children, workspace_variables
from supervisor.run.lone_turn import LoneAgent
from supervisor.run.observer import Observer
from supervisor.run.scope_notes import scope_mistakes
from supervisor.run.stopper import Stopper
from supervisor.run.workload import load_settings, surroundings
from supervisor.workspaces.protocol import Request, Workspace
from supervisor.workspaces.spare import spare_workspaces

MOST_TRIES = 3
_SECONDS = 1800.0  # for each
_LOG = "draft.log"


class Draft(NamedTuple):
    text: bytes
    ownership: Ownership
    workload: Workload
    #: Empty unless the agent has used up its tries.
    mistakes: list[Problem]


def draft(repo: Repository, goal: str, name: str | None, observer: Observer, stopper: Stopper) -> Draft:
    refuse_children(repo)
    head, ownership, mistakes = require_head(repo), require_ownership(repo)[0], list[Problem]()
    around = surroundings(repo, ownership)
    settings = load_settings(repo, None, around, mistakes)
    if mistakes:
        raise InvalidInput(mistakes)
    name, agent = choose_agent(repo, name, settings)
    repo.state_dir.mkdir(exist_ok=True)
    (log := repo.state_dir / _LOG).write_bytes(b"")
    spec = msgspec.structs.replace(ownership.spec, setup=None)  # it only reads
    with contextlib.ExitStack() as held:
        spare = held.enter_context(spare_workspaces(repo, "auto", spec, head))
        stopper.on_request(spare.workspaces.interrupt)
        held.callback((workspace := spare.workspaces.lease(Request(head, log))).release)
        variables = held.enter_context(workspace_variables("draft", Ports(), workspace))
        gateway = _gateway(settings.workload)
        held.enter_context(contextlib.closing(gateway) if gateway else contextlib.nullcontext())
        drafter = LoneAgent(agent, gateway, workspace.start, workspace.root)
        workspace.start(Command(["rm", "-rf", TASKS_FILE], log)).wait()
        for number in range(1, MOST_TRIES + 1):
            observer.noted(
                f"{name} is mending: {mistakes[0]}" if mistakes else f"{name} is reading the repository"
            )
            scratch = spare.scratch / str(number)
            site = Site(workspace.root, scratch, spare.scratch / "prompt.txt", {}, [TASKS_FILE])
            site.prompt_file.write_text(compose(goal, ownership, mistakes), "utf-8", "backslashreplace")
            failure = drafter.take_turn(site, variables, log, _SECONDS).failure
            if stopper.requested:
                raise Interrupted
            if failure:
                raise SuperviseError(f"{name} failed: {failure}", f"its output is in {log}")
            text = _with_agent(_written(workspace, scratch, log), name, settings.spec.agents.get(name))
            workload, mistakes = _read(text, around)
            if not mistakes:
                break
    if drafter.obstacle:
        observer.noted(f"{name} went round the gateway: {drafter.obstacle}")
    of_scopes = [] if mistakes else scope_mistakes(repo, head, workload.tasks, ownership)
    for warning in (*spare.warnings, *workload.warnings, *of_scopes):
        observer.noted(warning)
    return Draft(text, ownership, workload, mistakes)


def _gateway(settings: Workload) -> Gateway | None:
    """The agent is held to the task file's budget, as a run would be."""
    if settings.gateway == "off":
        return None
    return Gateway(
        settings.gateway, os.environ, lambda request: None, settings.budget, (), Prices(settings.prices)
    )


def _read(text: bytes, around: Surroundings) -> tuple[Workload, list[Problem]]:
    """As `run` would, with the mistakes."""
    if not text.strip():
        return Workload(()), [Problem(TASKS_FILE, None, "it was not written", "write the plan to that file")]
    mistakes: list[Problem] = []
    try:
        return read_tasks(text, TASKS_FILE, around, mistakes), mistakes
    except InvalidInput as error:
        return Workload(()), error.problems


def _written(workspace: Workspace, scratch: Path, log: Path) -> bytes:
    """Only a workspace's own commands see into it."""
    script = f'[ -f {TASKS_FILE} ] && head -c {MAX_BYTES + 1} {TASKS_FILE} > "$0"'
    workspace.start(Command([*shell(script), str(copy := scratch / "written")], log)).wait()
    return copy.read_bytes() if copy.exists() else b""


def _with_agent(text: bytes, name: str, own: AgentSpec | None) -> bytes:
    """The keys come last, so that the agent's file and this one have the same line numbers."""
    if not text.strip():
        return text
    if text.lstrip().startswith(b"{"):  # JSON, to which no line can be added
        with contextlib.suppress(yaml.YAMLError, RecursionError):
            text = yaml.safe_dump(yaml.safe_load(text), sort_keys=False, allow_unicode=True).encode()
    keys: dict[str, object] = {"defaults": {"agent": name}}
    if own:
        keys["agents"] = {name: {key: it for key, it in msgspec.to_builtins(own).items() if it}}
    keys = {key: value for key, value in keys.items() if not re.search(rf"(?m)^{key}\s*:".encode(), text)}
    more = yaml.safe_dump(keys, default_flow_style=None, sort_keys=False, allow_unicode=True) if keys else ""
    return text.rstrip() + b"\n" + more.encode()
