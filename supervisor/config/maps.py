"""Expands a map into one task per file."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace

import msgspec

from boundary.patterns import Pattern, lineage
from boundary.verdict import Change, Scope, explain, judge
from boundary.words import abridged
from supervisor.config import placeholders
from supervisor.config.spec import TaskSpec
from supervisor.config.spelling import caseless
from supervisor.config.surroundings import Surroundings
from supervisor.config.tasks import Item, Task

#: Takes the key at fault, a message and a hint.
Complain = Callable[[str, str, str], None]

_UNKNOWN = re.compile(r"\{(?!(?:item|name|stem|dir)\})[^}]*\}?")


def expand(template: Task, spec: TaskSpec, around: Surroundings, complain: Complain) -> list[Task]:
    if spec.output is not None and (unknown := _UNKNOWN.search(spec.output)):
        complain("output", f"'output' cannot hold {unknown[0]}", "use {item}, {name}, {stem} or {dir}")
        return []
    found = sorted({path for pattern in spec.map for path in around.files(pattern)})
    outputs = {item: _output(spec.output, item) for item in found}
    if spec.output is not None:  # what an earlier run wrote is no item, though the pattern matches it
        written = {output for item, output in outputs.items() if output != item}
        outputs = {item: output for item, output in outputs.items() if item not in written}
    if not outputs:
        hint = "patterns start at the repository's root; '*' stays in one directory, and '**' crosses them"
        complain("map", f"no file matches '{abridged(map(str, spec.map))}'", hint)
    elif _fit(outputs, template.scope, "map" if spec.output is None else "output", around, complain):
        items = [Item(template.id, item, output) for item, output in outputs.items()]
        commands = _Commands(template)
        if commands.can_hold(items, complain):
            return [_task(template, commands, item) for item in items]
    return []


def _output(template: str | None, item: str) -> str:
    if template is None:
        return item
    return posixpath.normpath(placeholders.in_text(template.lstrip("/"), placeholders.names_of(item)))


def _fit(outputs: dict[str, str], scope: Scope, key: str, around: Surroundings, complain: Complain) -> bool:
    def refuse(paths: list[str], fault: str, hint: str) -> bool:
        if paths:
            complain(key, f"{fault}: {abridged(paths, 3)}", hint)
        return bool(paths)

    paths = list(outputs.values())
    outside = [path for path in paths if {"..", ".", ".git"} & set(path.split("/"))]
    if refuse(
        outside, "outputs lie outside the working tree", "write a file's path from the repository's root"
    ):
        return False
    beyond = [f"{path} (in {barrier})" for path, barrier in around.out_of_reach(paths).items()]
    hint = "narrow 'map', or choose another 'output'; for a link, write the path that it leads to"
    if refuse(beyond, "outputs lie beyond a link or in a submodule, so they could never land", hint):
        return False
    # Items that are edited in place exist already, so their names do fit on this disk.
    made = {item: output for item, output in outputs.items() if item != output}
    first = {caseless(output): item for item, output in reversed(outputs.items())}
    first |= {caseless(item): item for item in outputs if item not in made}
    twins = [
        f"{first[above]} and {item} (to {outputs[first[above]]})"
        for item, output in made.items()
        for above in lineage(caseless(output))
        if first.get(above, item) != item
    ]
    twins_hint = "put {dir} or {name} in 'output'; names that differ only by case are one file on macOS"
    barred = []
    if around.ownership:
        anywhere = replace(scope, paths=(Pattern.parse("."),))
        verdict = judge([Change(path, "added") for path in paths], anywhere, around.ownership)
        barred = [f"{v.path} ({explain(v.rule, v.owner)})" for v in verdict.violations] + verdict.discarded
    ignored = around.ignored(paths)
    in_place = [item for item, output in outputs.items() if item == output and item not in ignored]
    faults = [
        refuse(twins, "items share an output", twins_hint),
        refuse(
            ignored, "git ignores outputs, so they could never land", "choose an 'output' that it does not"
        ),
        refuse(barred, "a task may not change these outputs", "narrow 'map', or choose another 'output'"),
        refuse(around.untracked(in_place), "items to edit in place are not committed", "commit them first"),
    ]
    return not any(faults)


def _names(item: Item) -> dict[str, str]:
    return placeholders.names_of(item.path) | {"output": item.output}


class _Commands:
    """A map's commands, read once for all its items."""

    def __init__(self, template: Task) -> None:
        # Imported here, since they bring a shell parser that only a map needs.
        from supervisor.config.templates import ArgumentsTemplate, ScriptTemplate

        self.run = ScriptTemplate(template.run or "")
        self.arguments = ArgumentsTemplate(template.agent.command if template.agent else ())
        self.gates = [ScriptTemplate(gate) for gate in template.gates]

    def can_hold(self, items: list[Item], complain: Complain) -> bool:
        risks = [("run", risk) for risk in self.run.risks]
        risks += (("command", risk) for risk in self.arguments.risks)
        risks += (("gates", risk) for gate in self.gates for risk in gate.risks)
        every_name = [_names(item) for item in items] if risks else []
        refused = set()
        for key, risk in risks:
            unfit = dict.fromkeys(names[risk.key] for names in every_name if not risk.allows(names))
            if unfit and (key, risk.key) not in refused:
                refused.add((key, risk.key))
                shown = abridged(map(repr, unfit), 3)
                complain(key, f"{{{risk.key}}} {risk.place}, where {shown} would not stay text", risk.hint)
        return not refused


def _task(template: Task, commands: _Commands, item: Item) -> Task:
    names, agent = _names(item), template.agent
    if agent and agent.command:
        agent = msgspec.structs.replace(agent, command=commands.arguments.fill(names))
    return replace(
        template,
        id=f"{item.map}/{item.path}",
        scope=replace(template.scope, paths=(Pattern.for_path(item.output),)),
        prompt=placeholders.in_prompt(template.prompt, names),
        message=template.message and placeholders.in_prompt(template.message, names),
        agent=agent,
        run=template.run and commands.run.fill(names),
        gates=tuple(gate.fill(names) for gate in commands.gates),
        item=item,
        variables=tuple((placeholders.variable(key), name) for key, name in names.items()),
    )
