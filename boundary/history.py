"""A repository's recent changes, as data, and which of them stand for a task."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from boundary.hunks import Hunk
from boundary.territory import OWNERSHIP_FILE, TASKS_FILE

#: A larger change is a sweep over the repository, and no task.
MOST_FILES = 100
_BOT = re.compile(r"\[bot\]|dependabot|renovate", re.IGNORECASE)
# GitLab words an accepted request "Merge branch 'a' into 'b'", and that is work.
_BRANCH_UPDATE = re.compile(r"Merge (?:branch(?!.* into '.*'\Z)|tag|remote)", re.IGNORECASE)
_RELEASE = re.compile(r"(?:chore\S* )?(?:release|bump|v?\d+\.\d+)", re.IGNORECASE)


class Versions(NamedTuple):
    """The ids of a file's content before and after a change. None where there is no file."""

    old: str | None
    new: str | None


class PastChange(NamedTuple):
    """What one commit changed against its first parent."""

    commit: str
    parent: str
    files: Mapping[str, Versions]


#: How one version of a text file became the next, from the top down.
ChangedLines = Mapping[Versions, Sequence[Hunk]]


def is_work(author: str, subject: str, change: PastChange) -> bool:
    """Whether a change is like a task: not a bot's, a release, a branch update or a sweep.

    Nor does the supervisor's own configuration count, or committing a plan could alter it.
    """
    return (
        len(change.files) <= MOST_FILES
        and not change.files.keys() <= {OWNERSHIP_FILE, TASKS_FILE}
        and not (
            _BOT.search(f"{author} {subject}") or _BRANCH_UPDATE.match(subject) or _RELEASE.match(subject)
        )
    )
