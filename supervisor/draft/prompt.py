"""What the agent that drafts a task file is told."""

from collections.abc import Sequence

from boundary.ownership import TASKS_FILE, Ownership
from boundary.problems import Problem

_MOST_OWNERS = 200
_TEXT = """\
Plan work for several coding agents that will run at the same time, each in a copy of this repository. Read \
what you need, and do none of the work: this copy is thrown away. Write the plan to {file} at its root.

The goal:
{goal}

The file is YAML, of this shape:

    overlap: merge
    tasks:
      - id: short-name
        owner: [OWNER]
        paths: [some/folder, some/file]
        allow: [a/reserved/file]
        needs: [the-id-of-another-task]
        prompt: |
          A first line that is fit to be a commit's subject

          All that the agent must know. It sees neither the goal nor the other tasks.

- A task may change only its `owner`s' paths and its `paths`, and needs one of those two keys. One change \
outside them gets all of its work rejected, so include its tests and docs. `paths: [.]` is all that is not \
reserved.
- `allow` lists the reserved paths that it must change too.
- List under `needs` only a task whose code this one builds on, since it then waits for that. Tasks may \
edit the same file, and are merged.
- Each task must leave the repository working by itself. Prefer a few whole tasks to many small ones.
- Use no other key. The agent is filled in for you.

The owners:
{owners}

Reserved: {reserved}
"""


def compose(goal: str, ownership: Ownership, mistakes: Sequence[Problem]) -> str:
    rows = []
    for name, owner in list(ownership.owners.items())[:_MOST_OWNERS]:
        uses = f" (depends on {', '.join(owner.depends_on)})" if owner.depends_on else ""
        rows.append(f"- {name}: {', '.join(map(str, owner.paths))}{uses}")
    if len(ownership.owners) > _MOST_OWNERS:
        rows.append("- and more, which ownership.yaml lists")
    reserved = ", ".join(map(str, ownership.reserved)) or "nothing"
    text = _TEXT.format(file=TASKS_FILE, goal=goal, owners="\n".join(rows) or "(none)", reserved=reserved)
    if mistakes:
        listed = (f"- {it}" + (f" ({it.hint})" if it.hint else "") for it in mistakes)
        text += (
            f"\nYou have tried before. What you left in {TASKS_FILE} has these mistakes; put them right:\n"
        )
        text += "\n".join(listed) + "\n"
    return text
