"""Reading and checking `tasks.yaml`."""

import graphlib
import re
from dataclasses import replace
from typing import NamedTuple

import msgspec

from boundary.problems import BadValue, Problem
from boundary.schema import Document
from boundary.verdict import Scope
from supervisor.config.addresses import parse_address
from supervisor.config.layers import laid_over
from supervisor.config.limits import Keys, check_limits, check_pool, check_price, map_limits, own_budget
from supervisor.config.maps import expand
from supervisor.config.spec import AgentSpec, Defaults, NotifySpec, ScaledTime, TaskSpec, TasksSpec
from supervisor.config.surroundings import Surroundings
from supervisor.config.tasks import Task, Workload

# An id is one line of a commit's trailers, and '/' separates it from what belongs to it.
BAD_ID = re.compile(r"\A\s|\s\Z|[/\x00-\x1f\x7f]")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# Each takes a pass over all tasks to find.
_MOST_CYCLES = 20


class Settings(NamedTuple):
    """What a task file says of the run, as a workload without tasks, and of tasks in general."""

    workload: Workload = Workload(())
    spec: TasksSpec = TasksSpec()


def read_tasks(
    data: bytes, file: str, around: Surroundings, problems: list[Problem], under: TasksSpec | None = None
) -> Workload:
    """The workload, as far as the file is valid. Its mistakes are added to `problems`.

    The settings of `under` hold where the file has none of its own.
    """
    return _Reader(Document(data, file, problems), around, under).workload()


def read_settings(
    data: bytes, file: str, around: Surroundings, problems: list[Problem], under: TasksSpec | None = None
) -> Settings:
    """All of the file but its tasks, of which it need have none."""
    return _Reader(Document(data, file, problems), around, under).settings()


def _called(spec: TaskSpec) -> str:
    return f"task '{spec.id}'" if spec.id else "this task"


class _Reader:
    def __init__(self, document: Document, around: Surroundings, under: TasksSpec | None) -> None:
        self._document = document
        self._complain = document.complain
        self._around = around
        self._written = document.read(TasksSpec)
        self._spec = laid_over(under, self._written, document) if under else self._written
        self._positions: dict[str, int] = {}
        self._warnings: list[str] = []
        notify = self._spec.notify
        self._notify = msgspec.structs.replace(notify, held=notify.held or self._spec.review.notify)

    def settings(self) -> Settings:
        spec = self._written
        if spec.jobs == 0:
            self._complain(("jobs",), "'jobs' cannot be 0", "write 1 or more, or auto")
        check_limits(self._document, ("defaults",), spec.defaults.timeout, spec.defaults.budget)
        check_limits(self._document, (), None, spec.budget)
        if spec.review.max_waiting == 0:
            self._complain(
                ("review", "max_waiting"), "'max_waiting' cannot be 0", "leave it out for no limit"
            )
        self._check_pool_name(("defaults",), spec.defaults.pool)
        self._check_scope(("defaults",), spec.defaults)
        for name, pool in spec.pools.items():
            check_pool(self._document, name, pool)
        for name in spec.prices:
            check_price(self._document, name)
        for name, agent in spec.agents.items():
            self._check_agent(name, agent)
        if spec.defaults.agent is not None:
            self._named_agent(("defaults", "agent"), spec.defaults.agent)
        if spec.review.notify and spec.notify.held:
            message = "'review.notify' and 'notify.held' are one setting"
            self._complain(("review", "notify"), message, "keep 'notify.held'")
        spec = self._spec
        workload = Workload(
            (),
            spec.jobs,
            gateway=spec.gateway,
            budget=spec.budget,
            prices=spec.prices,
            pools=spec.pools,
            dependencies=spec.dependencies,
            review=spec.review,
            notify=self._notify,
            workers=self._workers(),
            cluster=spec.cluster,
        )
        return Settings(workload, spec)

    def _workers(self) -> str | None:
        cluster = self._written.cluster
        for index, name in enumerate(cluster.variables):
            if not _VARIABLE.fullmatch(name):
                hint = "write its name alone; the value is taken from your environment"
                self._complain(("cluster", "variables", index), f"{name!r} cannot name a variable", hint)
        if cluster.patience is not None and cluster.patience < 1:
            self._complain(("cluster", "patience"), "'patience' is under a second", "write 1s or more")
        try:
            return parse_address(self._spec.workers) if self._spec.workers else None
        except BadValue as error:
            self._complain(("workers",), error.message, error.hint)
            return None

    def workload(self) -> Workload:
        spec = self._spec
        if not self._document.has("tasks"):
            self._complain(
                ("tasks",), "no tasks are listed", "add 'tasks:' and a '- id: NAME' entry for each"
            )
        workload = self.settings().workload
        for position, task in enumerate(spec.tasks):
            self._check_id(position, task.id)
        tasks = tuple(self._task(("tasks", position), task) for position, task in enumerate(spec.tasks))
        self._check_order(tasks)
        maps = {task.id: map_limits(task) for task in spec.tasks if task.map}
        return replace(workload, tasks=self._with_items(tasks), warnings=tuple(self._warnings), maps=maps)

    def _with_items(self, tasks: tuple[Task, ...]) -> tuple[Task, ...]:
        """Puts each map's items in its place, among the tasks and in what they wait for."""
        groups = [self._expand(position, task) for position, task in enumerate(tasks)]
        ids = {task.id: [each.id for each in group] for task, group in zip(tasks, groups, strict=True)}
        result: list[Task] = []
        for task, group in zip(tasks, groups, strict=True):
            needs, after = (
                tuple(id for name in names for id in ids.get(name, ())) for names in (task.needs, task.after)
            )
            result += (replace(each, needs=needs, after=after) for each in group)
        return tuple(result)

    def _expand(self, position: int, task: Task) -> list[Task]:
        def complain(key: str, message: str, hint: str) -> None:
            self._complain(("tasks", position, key), message, hint)

        spec = self._spec.tasks[position]
        if spec.output is not None and not self._document.has("tasks", position, "map"):
            complain(
                "output", "'output' goes with 'map'", "add 'map: PATTERN', or list the file under 'paths'"
            )
        return expand(task, spec, self._around, complain) if spec.map else [task]

    def _check_id(self, position: int, name: str) -> None:
        at = ("tasks", position, "id")
        if not name:
            self._complain(at, "this task has no id", "add 'id: NAME'")
        elif BAD_ID.search(name):
            self._complain(at, f"{name!r} cannot be an id", "leave out slashes and line breaks")
        elif (first := self._positions.setdefault(name, position)) != position:
            hint = f"it is also on line {self._document.line('tasks', first, 'id')}; rename one"
            self._complain(at, f"duplicate task id '{name}'", hint)

    def _check_pool_name(self, at: Keys, name: str | None) -> None:
        if name is not None and name not in self._spec.pools:
            self._document.unknown((*at, "pool"), "pool", name, self._spec.pools)

    def _check_agent(self, name: str, agent: AgentSpec) -> None:
        at = ("agents", name)
        if sum(self._document.has(*at, key) for key in ("preset", "command", "acp")) != 1:
            self._complain(
                at, f"agent '{name}' needs exactly one of 'preset', 'command' and 'acp'", "keep one"
            )
        elif agent.preset is not None and agent.preset not in self._around.presets:
            self._document.unknown((*at, "preset"), "preset", agent.preset, self._around.presets)
        elif (agent.command or agent.acp) and (agent.model is not None or agent.tools is not None):
            self._complain(
                at, "'model' and 'tools' go with a preset only", "pass them as flags of the program"
            )

    def _task(self, at: Keys, spec: TaskSpec) -> Task:
        defaults = self._spec.defaults
        check_limits(self._document, at, spec.timeout, spec.budget)
        self._check_pool_name(at, spec.pool)
        if spec.irreversible and spec.retries:
            self._complain((*at, "retries"), "an irreversible task is never retried", "remove 'retries'")
        if spec.message is not None and not spec.message.strip():
            self._complain(
                (*at, "message"), "'message' is empty", "write the commit's message, or leave it out"
            )
        for key, names in (("needs", spec.needs), ("after", spec.after)):
            for index, name in enumerate(names):
                if name not in self._positions:
                    self._document.unknown((*at, key, index), "task", name, self._positions)
        scope, agent, again = self._scope(at, spec), self._agent(at, spec), spec.again or defaults.again
        return Task(
            id=spec.id,
            scope=scope,
            prompt=spec.prompt,
            agent=agent,
            run=spec.run,
            needs=spec.needs,
            after=spec.after,
            timeout=None if isinstance(spec.timeout, ScaledTime) else spec.timeout or defaults.timeout,
            retries=0 if spec.irreversible else defaults.retries if spec.retries is None else spec.retries,
            budget=own_budget(spec.budget) if spec.budget else defaults.budget,
            pool=spec.pool or defaults.pool,
            gates=(*defaults.gates, *spec.gates),
            review=defaults.review if spec.review is None else spec.review,
            irreversible=spec.irreversible,
            overlap=spec.overlap,
            message=spec.message,
            starts_afresh=again == "fresh",
            notify=self._notify if self._notify != NotifySpec() else None,
            continues=again == "continue" if again else bool(agent and agent.reads_prompts),
        ).under(defaults.overlap or self._spec.overlap)

    def _scope(self, at: Keys, spec: TaskSpec) -> Scope:
        defaults, is_map = self._spec.defaults, self._document.has(*at, "map")
        listed = [key for key in ("owner", "paths", "allow") if self._document.has(*at, key)]
        if is_map and (listed or spec.exclusive):
            hint = "remove 'owner', 'paths', 'allow' and 'exclusive'"
            self._complain((*at, "map"), "in a map, each agent's scope is its one output", hint)
        if listed and spec.exclusive:
            hint = "remove 'owner', 'paths' and 'allow'; 'protect' keeps paths from it"
            self._complain((*at, "exclusive"), "an exclusive task's scope is the whole repository", hint)
        self._check_scope(at, spec)
        protect = (*defaults.protect, *spec.protect)
        if is_map or spec.exclusive:
            return Scope(protect=protect, exclusive=spec.exclusive)
        if not (listed or any(self._document.has("defaults", key) for key in ("owner", "paths"))):
            hint = "add 'owner', 'paths' or 'exclusive: true'; 'paths: [.]' is all that is not reserved"
            self._complain(at, f"{_called(spec)} has no scope", hint)
        given = spec if {"owner", "paths"}.intersection(listed) else defaults
        allow = tuple(dict.fromkeys((*defaults.allow, *spec.allow)))
        return Scope(tuple(dict.fromkeys(given.owner)), given.paths, protect, allow=allow)

    def _check_scope(self, at: Keys, spec: TaskSpec | Defaults) -> None:
        if ownership := self._around.ownership:
            for index, name in enumerate(spec.owner):
                if name not in ownership.owners:
                    self._document.unknown((*at, "owner", index), "owner", name, ownership.owners)
        allow = (*self._spec.defaults.allow, *spec.allow)
        for index, pattern in enumerate(spec.paths):
            if not any(it.covers(pattern) for it in allow):
                self._warn((*at, "paths", index), self._around.unusable(pattern))
        for index, pattern in enumerate(spec.allow):
            self._warn((*at, "allow", index), self._around.unallowable(pattern))

    def _warn(self, at: Keys, why: str | None) -> None:
        if why:
            self._warnings.append(f"{self._document.file}:{self._document.line(*at)}: {why}")

    def _agent(self, at: Keys, spec: TaskSpec) -> AgentSpec | None:
        given = [key for key in ("run", "command", "agent") if self._document.has(*at, key)]
        if len(given) > 1:
            self._complain((*at, given[1]), f"'{given[0]}' and '{given[1]}' exclude each other", "keep one")
        if "run" in given:
            if spec.run is not None and not spec.run.strip():
                self._complain((*at, "run"), "'run' is empty", "give it a shell command")
            return None
        if "command" in given:
            return self._startable((*at, "command"), AgentSpec(command=spec.command))
        name = spec.agent if given else self._spec.defaults.agent
        if name is None:
            if not given:
                hint = "add 'agent: claude' or 'run: COMMAND' to it, or an 'agent' to 'defaults'"
                self._complain(at, f"{_called(spec)} has nothing to run", hint)
            return None
        if not spec.prompt.strip():
            self._complain(at, f"{_called(spec)} has no prompt", "add 'prompt: WHAT TO DO'")
        where = (*at, "agent") if given else ("defaults", "agent")
        agent = self._named_agent(where, name)
        return agent and self._startable(("agents", name) if name in self._spec.agents else where, agent)

    def _named_agent(self, at: Keys, name: str) -> AgentSpec | None:
        if name in self._spec.agents:
            return self._spec.agents[name]
        if name in self._around.presets:
            return AgentSpec(preset=name)
        self._document.unknown(at, "agent", name, [*self._spec.agents, *self._around.presets])
        return None

    def _startable(self, at: Keys, agent: AgentSpec) -> AgentSpec:
        if obstacle := self._around.obstacle(agent):
            self._complain(at, obstacle.message, obstacle.hint)
        return agent

    def _check_order(self, tasks: tuple[Task, ...]) -> None:
        waits = {task.id: {*task.needs, *task.after} for task in tasks}
        for _ in range(_MOST_CYCLES):
            try:
                graphlib.TopologicalSorter(waits).prepare()
                return
            except graphlib.CycleError as error:
                cycle: list[str] = error.args[1][::-1]
            position = self._positions.get(cycle[0], 0)
            key = "needs" if cycle[1] in tasks[position].needs else "after"
            message = f"tasks wait for each other in a cycle: {' -> '.join(cycle)}"
            self._complain(("tasks", position, key), message, "remove one of these waits")
            waits[cycle[0]].discard(cycle[1])
