"""From what `supervise add` was given to tasks that a run can take, with every mistake found at once."""

import shlex
from collections.abc import Callable
from dataclasses import replace

from boundary.patterns import Pattern
from boundary.problems import InvalidInput, Problem, suggest
from boundary.words import abridged
from supervisor.agents.registry import PRESETS, installed_presets, obstacle
from supervisor.config.added import added_task
from supervisor.config.spec import AgentSpec
from supervisor.config.task_file import Settings
from supervisor.config.tasks import NewTask, Task, Workload
from supervisor.errors import SuperviseError
from supervisor.git.ignored import untracked_among
from supervisor.git.repository import Repository
from supervisor.journal.causes import OPEN, SUCCEEDED, CutShort
from supervisor.journal.commands import Add
from supervisor.journal.records import Invocation, RunRecord
from supervisor.journal.store import Journal
from supervisor.run.budget_notes import budget_notes
from supervisor.run.machine.events import StoredRun
from supervisor.run.scope_notes import scope_mistakes
from supervisor.run.workload import Assignment, load, load_settings, surroundings


def usual_agent(repo: Repository) -> str:
    """Empty if the user has named none."""
    return repo.git.text("config", "--get", "supervise.agent", ok=(0, 1))


def choose_agent(repo: Repository, name: str | None, settings: Settings) -> tuple[str, AgentSpec]:
    """The one that is named, else that of `git config supervise.agent`, else the only preset on PATH."""
    source = "--agent" if name is not None else "git config supervise.agent"
    name = name or usual_agent(repo)
    if not name:
        found = installed_presets()
        if not found:
            hint = (
                f"install one, as with `{PRESETS['claude'].INSTALL}`; `add --run CMD` takes a shell command"
            )
            raise SuperviseError("no agent program is on the run's PATH", hint)
        if len(found) > 1:
            hint = f"choose with --agent, or once for all with `git config supervise.agent {found[0]}`"
            raise SuperviseError(f"several agent programs are on PATH: {', '.join(found)}", hint)
        name = found[0]
    if name not in settings.spec.agents and name not in PRESETS:
        hint = suggest(name, {*settings.spec.agents, *PRESETS})
        raise InvalidInput([Problem(source, None, f"unknown agent '{name}'", hint)])
    agent = settings.spec.agents.get(name, AgentSpec(preset=name))
    if fault := obstacle(agent, repo.root):
        raise SuperviseError(fault.message, fault.hint)
    return name, agent


class Additions:
    """What one `add` brings to the run `stored`, which was given `assignment`."""

    def __init__(self, repo: Repository, journal: Journal, stored: StoredRun, assignment: Assignment) -> None:
        self._repo, self._journal, self._stored, self._assignment = repo, journal, stored, assignment
        self._around = surroundings(repo, assignment.ownership)
        self._problems: list[Problem] = []
        self.notes: list[str] = []

    def tasks(self, command: Add) -> list[Task]:
        """A need that is of an earlier run stays listed, and has succeeded there."""
        run = self._stored.run
        self._require_same_branch(run, command.branch)
        tasks = [self._given(command.given)] if command.given else self._of_file(command.file or "")
        where = command.file or "--id"
        is_in_use = self._ids_in_use()
        for name in (task.id for task in tasks if is_in_use(task.id)):
            hint = f"choose another; `supervise retry {shlex.quote(name)}` does that task again"
            self._problems.append(Problem(where, None, f"the id '{name}' is in use", hint))
        if run.invocation.check is not None:
            self.notes.append(f"the live run has its own --check: {run.invocation.check or '(none)'}")
        if run.gateway == "off" and any(task.budget for task in tasks):
            hint = "add it when that run has ended"
            self._problems.append(Problem("budget", None, "the live run has no gateway to keep it", hint))
        if self._problems:
            raise InvalidInput(self._problems)
        self.notes += scope_mistakes(self._repo, run.head, tasks, self._assignment.ownership)
        said = budget_notes(tasks, self._assignment.workload, self._repo.root)
        self.notes += [note for note in said if note not in (*self.notes, *run.notes)]
        return [self._fitted(task, command) for task in tasks]

    def _require_same_branch(self, run: RunRecord, branch: str | None) -> None:
        if run.invocation.branch or run.invocation.base:
            self.notes.append(f"the work of this run lands on {run.target}")
        elif branch != run.target:
            message = f"run {run.id} lands its work on {run.target}, and you are on {branch or 'no branch'}"
            raise SuperviseError(message, f"add it from {run.target}, or after `supervise wait`")

    def _ids_in_use(self) -> Callable[[str], bool]:
        still_open = {
            task.id for _, task in (*self._journal.tasks_in("held", "running"), *self._journal.owed())
        }
        maps = {task.map for task in self._stored.tasks.values()}
        return lambda name: name in self._stored.tasks or name in still_open or name in maps

    def _settings(self) -> Settings:
        settings = load_settings(self._repo, None, self._around, self._problems)
        if self._problems:
            raise InvalidInput(self._problems)
        return settings

    def _given(self, given: NewTask) -> Task:
        around, settings = self._around, self._settings()
        agent = None if given.run is not None else choose_agent(self._repo, given.agent, settings)[1]

        def is_taken(name: str) -> bool:
            return name in self._stored.tasks or bool(self._journal.named(name))

        task = added_task(given, agent, settings, around, is_taken, self._problems)
        self.notes += filter(None, map(around.unusable, task.scope.paths))
        self.notes += filter(None, map(around.unallowable, task.scope.allow))
        for need in task.needs:
            self._check_need(need)
        return task

    def _check_need(self, name: str) -> None:
        try:
            own = self._stored.tasks.get(name)
            need = own or self._journal.find_task(name)[1]
        except SuperviseError as error:
            self._problems.append(Problem("--needs", None, f"no task is called '{name}'", error.hint))
            return
        if need.state in SUCCEEDED or (
            own and not own.stopping and (own.state in OPEN or isinstance(own.cause, CutShort))
        ):
            return
        if need.state in OPEN:
            problem = f"{name} is of an earlier run, and has yet to land", "add this task once it has"
        else:
            problem = f"{name} did not land", f"first use `supervise retry {shlex.quote(name)}`"
        self._problems.append(Problem("--needs", None, *problem))

    def _of_file(self, file: str) -> list[Task]:
        usual, own = self._settings(), self._assignment.workload
        theirs = load(self._repo, Invocation(file=file), under=usual.spec)
        workload, shown = theirs.workload, theirs.task_file or file

        def refuse(what: str) -> None:
            self._problems.append(Problem(shown, None, what, "run this file with `supervise run`"))

        if any(limits.timeout or limits.usd or limits.tokens for limits in workload.maps.values()):
            refuse("`add` cannot keep the limits of a whole map")
        if items := untracked_among(self._repo, [task.item.path for task in workload.tasks if task.item]):
            refuse(f"`add` cannot map files that are not committed: {abridged(items, 3)}")
        for key in (
            "budget",
            "prices",
            "pools",
            "review",
            "gateway",
            "jobs",
            "dependencies",
            "workers",
            "cluster",
        ):
            if getattr(workload, key) not in (getattr(it, key) for it in (own, usual.workload, Workload(()))):
                if key in ("jobs", "dependencies", "workers", "cluster"):
                    self.notes.append(f"the live run keeps its own '{key}'")
                else:
                    refuse(f"the live run has another '{key}', which cannot change")
        if workload.notify.done not in (None, own.notify.done, usual.workload.notify.done):
            self.notes.append("the live run keeps its own 'notify.done'")
        self.notes += (warning for warning in workload.warnings if warning not in own.warnings)
        is_unguarded = theirs.task_file and theirs.task_file != self._stored.run.task_file
        itself = [Pattern.for_path(shown)] if is_unguarded else []
        return [
            replace(it, scope=replace(it.scope, protect=(*it.scope.protect, *itself)))
            for it in workload.tasks
        ]

    def _fitted(self, task: Task, command: Add) -> Task:
        run = self._stored.run
        if run.invocation.isolation == "shared" and task.merges:
            if command.file or (command.given and command.given.overlap):
                message = f"the live run works in your checkout, where {task.id} cannot have 'overlap: merge'"
                raise SuperviseError(message, "use 'wait', or add it when that run has ended")
            task = task.under("wait")
        return replace(
            task, has_own_branch=run.has_own_branches, pool=task.pool if task.pool in run.pools else None
        )
