"""From how a run was asked for to its ownership and tasks, with every mistake found at once."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from boundary.ownership import TASKS_FILE, Ownership
from boundary.problems import InvalidInput, Problem, suggest
from boundary.text import MAX_BYTES
from supervisor.agents.registry import PRESETS, obstacle
from supervisor.cluster import require_dask
from supervisor.config.inline import inline_tasks
from supervisor.config.spec import TasksSpec
from supervisor.config.surroundings import Surroundings
from supervisor.config.task_file import Settings, read_settings, read_tasks
from supervisor.config.tasks import Task, Workload
from supervisor.errors import SuperviseError
from supervisor.git.ignored import ignored_among, out_of_reach, untracked_among
from supervisor.git.repository import Repository
from supervisor.journal.records import ClusterRecord, Invocation, PoolRecord, RunRecord, TaskRecord
from supervisor.planning.policy import load_ownership
from supervisor.run.budget_notes import budget_notes
from supervisor.run.features.map_items import files_matching


@dataclass(frozen=True)
class Assignment:
    ownership: Ownership
    workload: Workload
    task_file: str | None

    def configure(self, run: RunRecord) -> None:
        """Settles what both the files and the command line may say. The command line wins."""
        asked = run.invocation
        self.configure_checks(run)
        jobs = asked.jobs or self.workload.jobs
        run.jobs = None if jobs == "auto" else jobs
        run.gateway = asked.gateway or self.workload.gateway
        run.task_file = self.task_file
        run.cluster = cluster_of(self.workload, asked)
        pools = self.workload.pools.items()
        run.pools = {
            name: PoolRecord(pool.size, pool.max_size or pool.size, pool.priority) for name, pool in pools
        }

    def configure_checks(self, run: RunRecord) -> None:
        asked, spec = run.invocation.check, self.ownership.spec
        run.check = spec.check if asked is None else asked or None
        run.named_checks = list(spec.checks) if asked is None else []


def cluster_of(workload: Workload, asked: Invocation) -> ClusterRecord | None:
    if not (address := workload.workers if asked.workers is None else asked.workers):
        return None
    if asked.isolation == "shared":
        hint = "take another --isolation, or add --workers ''"
        raise SuperviseError("workers cannot share your checkout", hint)
    require_dask()
    spec = workload.cluster
    cluster = ClusterRecord(address, [f"./{pattern}/" for pattern in spec.files], list(spec.variables))
    cluster.patience = float(spec.patience or cluster.patience)
    return cluster


def surroundings(repo: Repository, ownership: Ownership | None) -> Surroundings:
    return Surroundings(
        ownership,
        PRESETS,
        partial(obstacle, root=repo.root),
        lambda path: os.path.lexists(repo.root / path),
        partial(files_matching, repo.root),
        partial(ignored_among, repo),
        partial(untracked_among, repo),
        partial(out_of_reach, repo),
    )


def load_settings(
    repo: Repository, file: str | None, around: Surroundings, problems: list[Problem]
) -> Settings:
    """Those of the repository's tasks.yaml, if it has one; and over them, those of `file`."""
    settings = Settings()
    for path in dict.fromkeys(filter(None, (str(repo.root / TASKS_FILE), file))):
        if os.path.isfile(path):
            shown = repo.relative(Path(path)) or path
            settings = read_settings(_read(path, shown), shown, around, problems, settings.spec)
    return settings


def load(
    repo: Repository,
    invocation: Invocation,
    earlier: Iterable[TaskRecord] = (),
    only_those: bool = False,
    under: TasksSpec | None = None,
) -> Assignment:
    """`earlier` are the records of a run that is taken up again, with what `add` and `send` gave it.

    With `only_those`, tasks that the file has gained are left out. For `under`, see `read_tasks`.
    """
    problems: list[Problem] = []
    ownership, workload, warnings = None, Workload(()), []
    try:
        ownership, from_file = load_ownership(repo, problems)
        if not from_file:
            owners = "those that `supervise plan` proposes without history"
            warnings.append(f"there is no ownership.yaml, so the owners are {owners}")
    except InvalidInput as error:
        problems += error.problems
    around = surroundings(repo, ownership)
    task_file = repo.relative(Path(invocation.file)) if invocation.file else None
    try:
        if invocation.file:
            shown = task_file or invocation.file
            workload = read_tasks(_read(invocation.file, shown), shown, around, problems, under)
        elif invocation.tasks or not invocation.by_add:
            workload = inline_tasks(invocation.tasks, invocation.agent, around, problems)
        else:
            workload = load_settings(repo, invocation.settings, around, problems).workload
            task_file = TASKS_FILE  # even if there is none, since the next run would read it
        workload = _select(workload, invocation.only, problems)
        if ownership:
            workload = _with_records(
                workload, {record.id: record for record in earlier}, only_those, ownership
            )
        workload = _as_invoked(workload, invocation, problems)
    except InvalidInput as error:
        problems += error.problems
    if workload.has_budget and (invocation.gateway or workload.gateway) == "off":
        where = "--gateway" if invocation.gateway else task_file or invocation.file or ""
        problems.append(Problem(where, None, "only the gateway can keep a budget", "use 'pace' or 'record'"))
    if problems or ownership is None:
        raise InvalidInput(problems)
    spec = ownership.spec
    scripts = (
        [invocation.check]
        if invocation.check is not None
        else [spec.check, *(it.run for it in spec.checks.values())]
    )
    if invocation.isolation == "shared" and any("SUPERVISE_BASE" in (script or "") for script in scripts):
        warnings.append(
            "under shared, the work is uncommitted, so a diff from $SUPERVISE_BASE to HEAD misses it"
        )
    warnings += budget_notes(workload.tasks, workload, repo.root)
    return Assignment(
        ownership,
        replace(workload, warnings=(*warnings, *workload.warnings), waits=invocation.wait),
        task_file,
    )


def _with_records(
    workload: Workload, records: dict[str, TaskRecord], only_those: bool, ownership: Ownership
) -> Workload:
    tasks = {task.id: task for task in workload.tasks if task.id in records or not only_those}
    for record in records.values():
        if record.added and record.definition:
            task = record.definition.load(record.id, record.scope.load().within(ownership))
            tasks[task.id] = replace(task, pool=record.pool if record.pool in workload.pools else None)
        elif record.id in tasks and record.messages:
            tasks[record.id] = tasks[record.id].allowing(record.granted)
    return replace(workload, tasks=tuple(tasks.values()))


def _read(path: str, shown: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        hint = "write the file, name another, or give --agent NAME --task 'SCOPE:PROMPT'"
        if os.path.isfile(other := path.removesuffix(".yaml") + ".yml"):
            hint = f"there is a {os.path.basename(other)}: rename it, or name it as the FILE"
        elif "." not in os.path.basename(path) and not os.path.lexists(path):
            hint += "; --only ID picks one task"
        raise InvalidInput([Problem(shown, None, f"cannot read it: {error.strerror}", hint)]) from None


def _as_invoked(workload: Workload, invocation: Invocation, problems: list[Problem]) -> Workload:
    tasks = workload.tasks
    if overlap := invocation.overlap:
        tasks = tuple(task.under(overlap) for task in tasks)
    if invocation.has_own_branches:
        tasks = tuple(replace(task, has_own_branch=True) for task in tasks)
    if invocation.isolation == "shared":
        problems += (
            Problem("--isolation", None, f"{key} needs a workspace for each task, but {task.id} has it", hint)
            for key, hint, task in _beyond_one_tree(tasks)
        )
    return replace(workload, tasks=tasks)


def _beyond_one_tree(tasks: Sequence[Task]) -> Iterator[tuple[str, str, Task]]:
    """In one tree, only their scopes tell the children's work apart, and no earlier work can lie there."""
    if task := next((task for task in tasks if task.merges), None):
        yield "'overlap: merge'", "take another --isolation, or 'overlap: wait'", task
    scripts = (task for task in tasks if not (task.agent and task.agent.reads_prompts))
    if task := next((task for task in scripts if task.continues), None):
        yield "'again: continue'", "take another --isolation, or 'again: fresh'", task


def _select(workload: Workload, only: list[str], problems: list[Problem]) -> Workload:
    if not only:
        return workload
    known = {task.id for task in workload.tasks} | workload.maps.keys()
    unknown = (name for name in only if name not in known)
    problems += (Problem("--only", None, f"unknown task '{name}'", suggest(name, known)) for name in unknown)
    tasks = tuple(task for task in workload.tasks if task.id in only or (task.item and task.item.map in only))
    chosen = {task.id for task in tasks}
    needs = {task.item.map if task.item else task.id: task.needs for task in tasks}
    assumed = dict.fromkeys(
        f"{name} needs {need.partition('/')[0]}, which --only takes as done"
        for name, listed in needs.items()
        for need in listed
        if need not in chosen
    )
    return replace(workload, tasks=tasks, warnings=(*workload.warnings, *assumed))
