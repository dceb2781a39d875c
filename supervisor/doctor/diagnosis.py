"""What `doctor` looks at: all that a run would need here."""

import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple

from boundary.commands import managers_in
from boundary.ownership import OWNERSHIP_FILE, TASKS_FILE
from boundary.problems import InvalidInput
from boundary.words import count
from supervisor.agents.registry import PRESETS, installed_presets
from supervisor.doctor.hooks import as_gate, skipped_hooks
from supervisor.doctor.versions import version_warning
from supervisor.errors import SuperviseError
from supervisor.git import preflight
from supervisor.git.repository import Repository
from supervisor.journal.lock import holder
from supervisor.journal.records import Invocation
from supervisor.journal.store import Journal
from supervisor.planning.policy import require_ownership
from supervisor.run.opening import new_run
from supervisor.run.workload import load
from supervisor.workspaces.choose import overlay_obstacle, workspaces_dir


class Finding(NamedTuple):
    #: Only 'error' would stop a run.
    level: Literal["ok", "warning", "error"]
    text: str
    hint: str | None = None


Look = Callable[[Repository], Iterator[Finding]]


def diagnose(
    repo: Repository, rehearse: Look | None, its_topic: str = "workspace"
) -> Iterator[tuple[str, Finding]]:
    """`rehearse` tries a real workspace. It is slow, so it comes last, and only if all else is well."""
    seen: set[Finding] = set()

    def workspace(repo: Repository) -> Iterator[Finding]:
        if any(finding.level == "error" for finding in seen):
            return
        if rehearse:
            yield from rehearse(repo)
        else:
            yield Finding("warning", "`setup` and the check were not tried", "leave out --quick to try them")

    for topic, look in (_TOPICS | {its_topic: workspace}).items():
        for finding in _with_errors(look(repo)):
            if finding not in seen:
                seen.add(finding)
                yield topic, finding


def _with_errors(findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except SuperviseError as error:
        yield Finding("error", error.message, error.hint)
    except InvalidInput as error:
        yield from (Finding("error", str(problem), problem.hint) for problem in error.problems)


def _git(repo: Repository) -> Iterator[Finding]:
    yield Finding("ok", f"version {preflight.git_version(repo)}")
    preflight.require_identity(repo)
    if preflight.signs_commits(repo, preflight.require_head(repo)):
        yield Finding("ok", "commits will be signed")


def _hooks(repo: Repository) -> Iterator[Finding]:
    if hooks := skipped_hooks(repo):
        text = f"your git hooks will not run on the tasks' commits: {', '.join(hooks)}"
        other = "put what must hold in a task's `gates` or in the check, and a commit's text in `message`"
        yield Finding("warning", text, as_gate(repo, hooks["pre-commit"]) if "pre-commit" in hooks else other)


def _checkout(repo: Repository) -> Iterator[Finding]:
    yield Finding("ok", f"work would land on {new_run(repo, Invocation()).target}")
    if edits := preflight.uncommitted_edits(repo):
        text = f"agents will not see your uncommitted edits to {count(len(edits), 'file')}"
        yield Finding("warning", text, "commit those that they need")


def _isolation(repo: Repository) -> Iterator[Finding]:
    if obstacle := overlay_obstacle(repo):
        yield Finding("warning", f"auto takes copy, as overlay cannot work here: {obstacle}")
    else:
        yield Finding("ok", "auto takes overlay: a trial mount worked")
    folder = workspaces_dir(repo)
    yield Finding("ok", f"workspaces go in {folder} ({shutil.disk_usage(folder).free / 2**30:,.1f} GiB free)")


def _ownership(repo: Repository) -> Iterator[Finding]:
    ownership, from_file = require_ownership(repo)
    if from_file:
        yield Finding("ok", f"{OWNERSHIP_FILE} has {count(len(ownership.owners), 'owner')}")
    else:
        yield Finding("warning", f"there is no {OWNERSHIP_FILE}", "write one with `supervise plan --write`")
    if not (ownership.spec.check or ownership.spec.checks):
        yield Finding("warning", "work would land unchecked", f"set 'check' in {OWNERSHIP_FILE}")
    spec = ownership.spec
    commands = {"setup": spec.setup, "regenerate": spec.regenerate, "check": spec.check}
    for key, command in (*commands.items(), ("checks", "\n".join(it.run for it in spec.checks.values()))):
        if missing := [program for program in managers_in(command or "") if not shutil.which(program)]:
            text = f"'{key}' needs what is not on PATH: {', '.join(missing)}"
            yield Finding("warning", text, f"install it, or change '{key}' in {OWNERSHIP_FILE}")


def _tasks(repo: Repository) -> Iterator[Finding]:
    if os.path.lexists(file := repo.root / TASKS_FILE):
        workload = load(repo, Invocation(file=str(file))).workload
        yield Finding("ok", f"{TASKS_FILE} has {count(len(workload.tasks), 'task')}")
        if workload.workers:
            text = f"checks and shell tasks go to the workers of {workload.workers}"
            yield Finding("ok", text, "`supervise doctor --workers` tries each")


def _agents(repo: Repository) -> Iterator[Finding]:
    if found := installed_presets():
        yield Finding("ok", f"on PATH: {', '.join(found)}")
    else:
        yield Finding("warning", "no preset's program is on PATH", f"for one: {PRESETS['claude'].INSTALL}")
    with ThreadPoolExecutor(len(PRESETS)) as threads:  # some take seconds to answer
        warnings = list(threads.map(lambda name: version_warning(PRESETS[name], repo.root), found))
    for name, warning in zip(found, warnings, strict=True):
        if warning:
            install, tested = PRESETS[name].INSTALL, PRESETS[name].TESTED
            pinned = f"{install}@{tested}" if install.startswith("npm") else f"{install}=={tested} --force"
            hint = f"try it with `supervise doctor --agent {name}`; if that fails: {pinned}"
            yield Finding("warning", warning, hint)


def _runs(repo: Repository) -> Iterator[Finding]:
    last = Journal(repo.state_dir).last_run()
    if name := holder(repo.state_dir):
        yield Finding("warning", f"{name} is at work", "see `supervise status`")
    elif last and last.unfinished:
        yield Finding("warning", f"run {last.id} was interrupted", "`supervise run --resume`, or `--fresh`")


_TOPICS: dict[str, Look] = {
    "git": _git,
    "hooks": _hooks,
    "checkout": _checkout,
    "isolation": _isolation,
    "ownership": _ownership,
    "tasks": _tasks,
    "agents": _agents,
    "runs": _runs,
}
