"""What a child is told: its scope, its task, and what became of its earlier attempts."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from boundary.ownership import Ownership
from boundary.patterns import Pattern, PatternSet
from boundary.verdict import Scope
from supervisor.agents.mailbox import MESSAGE_HEADING
from supervisor.config.tasks import Task
from supervisor.git.repository import Repository
from supervisor.journal.records import Message, TaskRecord
from supervisor.run.attempts.feedback import as_list, recount

_RULES = """\
You may read anything. If you add, change or delete even one file outside your scope, all of your work is \
rejected.
If you are blocked, as when the task needs a path outside your scope or a decision that is not yours, run \
`supervise ask 'YOUR QUESTION'`, with `--allow PATH` for each path that you need, and then end your turn. \
Your work is kept, and you go on with the answer. Should your shell not find it, that command is {command}. \
If you cannot run commands, end by saying what you need.
{others} Leave your changes in the working tree: the supervisor commits them, and runs the \
whole-repository check. If you commit, it uses the message of your last commit. End with a one-line \
summary."""
#: The rules of the verdict that no grant of scope overcomes.
_FINAL = ("config", "protected")
_OTHERS_APART = "Other agents are working on other paths."
_OTHERS_NEAR = """\
Other agents may be editing the same files, and your changes will be merged with theirs, so do not move or \
reformat what the task does not need."""
_MERGED = """\
Your scope also has these, which other agents edit at the same time. Add whole lines, and do not reorder or \
reformat the rest, so that the edits can be merged:"""


def compose(
    repo: Repository,
    ownership: Ownership,
    task: Task,
    record: TaskRecord,
    config_files: Sequence[str],
    command: Path,
) -> str:
    """The prompt of the task's last attempt. `command` is the child's `supervise`."""
    others = _OTHERS_NEAR if task.merges else _OTHERS_APART
    rules = _RULES.format(others=others, command=shlex.quote(str(command)))
    parts = [_scope(task.scope, ownership, config_files), rules]
    if task.prompt:
        parts.append(f"Your task:\n{task.prompt.strip()}")
    if len(record.attempts) > 1:
        granted = PatternSet(map(Pattern.parse, record.granted))
        attempts = [
            replace(it, violations=[v for v in it.violations if v.rule in _FINAL or v.path not in granted])
            for it in record.attempts
        ]
        parts.append(recount(repo, attempts))
    if record.messages:
        parts += (
            "The person who gave you the task has said this since, the newest last:",
            *map(_told, record.messages),
        )
    return "\n\n".join(filter(None, parts)) + "\n"


def within_turn(message: Message) -> str:
    return f"{MESSAGE_HEADING}\n{_told(message)}"


def _told(message: Message) -> str:
    lines = (
        [f"You asked: {message.answers}", f"The answer: {message.text}"]
        if message.answers
        else [message.text]
    )
    if message.allowed:
        lines.append(f"Your scope now has these too:\n{as_list(message.allowed)}")
    return "\n".join(filter(None, lines))


def _scope(scope: Scope, ownership: Ownership, config_files: Sequence[str]) -> str:
    allowed = scope.patterns(ownership)
    if scope.exclusive:
        text = "Your scope is the whole repository, except for ownership.yaml and the task file."
    else:
        text = "Your scope: you may change only these paths, and what lies below them.\n" + as_list(allowed)
        if merged := [p for p in ownership.merge if not any(no.covers(p) for no in scope.protect)]:
            text += f"\n{_MERGED}\n{as_list(merged)}"
    config = [path for path in config_files if not scope.exclusive and any(p.matches(path) for p in allowed)]
    if barred := list(dict.fromkeys([*config, *map(str, _barred(scope, ownership, allowed))])):
        text += "\nEven there, do not change:\n" + as_list(barred)
    return text


def _barred(scope: Scope, ownership: Ownership, allowed: list[Pattern]) -> list[Pattern]:
    if scope.exclusive:
        return list(scope.protect)

    def inside(patterns: Iterable[Pattern]) -> list[Pattern]:
        return [p for p in patterns if any(map(p.overlaps, allowed)) and not all(map(p.covers, allowed))]

    others = (p for name, owner in ownership.owners.items() if name not in scope.owners for p in owner.paths)
    withheld = inside(pattern for name in scope.owners for pattern in ownership.owners[name].excepted)
    withheld += (p for p in inside(others) if not any(ownership.could_own(own, p) for own in scope.owners))
    withheld = [pattern for pattern in withheld if not any(path.covers(pattern) for path in scope.paths)]
    closed = (*inside(ownership.reserved), *withheld)
    opened = (*ownership.merge, *scope.allow)
    closed = tuple(pattern for pattern in closed if not any(it.covers(pattern) for it in opened))
    return list(dict.fromkeys((*scope.protect, *closed)))
