"""Tasks given as `--task SCOPE:PROMPT`."""

import re
from collections.abc import Sequence

from boundary.patterns import Pattern
from boundary.problems import BadValue, Problem, suggest
from boundary.verdict import Scope
from supervisor.config.spec import AgentSpec
from supervisor.config.surroundings import Surroundings
from supervisor.config.tasks import Task, Workload


def inline_tasks(
    arguments: Sequence[str], preset: str | None, around: Surroundings, problems: list[Problem]
) -> Workload:
    agent = AgentSpec(preset=preset)
    if preset is None:
        problems.append(Problem("--task", None, "no agent is named", "add --agent NAME, such as claude"))
    elif preset not in around.presets:
        problems.append(
            Problem("--agent", None, f"unknown agent '{preset}'", suggest(preset, around.presets))
        )
    elif obstacle := around.obstacle(agent):
        problems.append(obstacle.at("--agent"))
    tasks: dict[str, Task] = {}
    for argument in arguments:
        where, _, prompt = argument.partition(":")
        words = [word.strip() for word in where.split(",")]
        if not prompt.strip() or not all(words):
            hint = "write --task 'SCOPE:PROMPT', where SCOPE is owners or paths, comma-separated"
            problems.append(Problem("--task", None, f"{argument!r} lacks a scope or a prompt", hint))
            continue
        name = _free_id(words[0], tasks)
        scope = scope_of(words, "--task", around, problems)
        tasks[name] = Task(name, scope, prompt.strip(), agent, continues=True)
    warnings = (around.unusable(pattern) for task in tasks.values() for pattern in task.scope.paths)
    return Workload(tuple(tasks.values()), warnings=tuple(filter(None, warnings)))


def scope_of(words: list[str], flag: str, around: Surroundings, problems: list[Problem]) -> Scope:
    """Each word is an owner or a path."""
    known = around.ownership.owners if around.ownership else {}
    paths = []
    for word in words:
        if word in known:
            continue
        try:
            pattern = Pattern.parse(word)
        except BadValue as error:
            problems.append(error.at(flag))
            continue
        # A mistyped owner would otherwise pass for a directory that is yet to be made.
        meant_as_new = word.startswith("./") or word.endswith("/") or "." in word.rpartition("/")[2]
        if around.ownership and not meant_as_new and not around.exists(pattern.anchor):
            hint = f"for a new path write './{word}'; for an owner, {suggest(word, known)}"
            problems.append(Problem(flag, None, f"'{word}' is neither an owner nor a path", hint))
        paths.append(pattern)
    return Scope(tuple(dict.fromkeys(word for word in words if word in known)), tuple(paths))


def _free_id(word: str, taken: dict[str, Task]) -> str:
    stem = re.sub(r"[^\w.-]+", "-", word).strip("-.") or "task"
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
