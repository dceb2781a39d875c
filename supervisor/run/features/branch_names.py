"""What a task's id becomes in `--branch 'agent/{task}'`."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from itertools import groupby

from boundary.patterns import canonical, lineage
from supervisor.config.spelling import caseless
from supervisor.git.refs import ref_safe

_PLACEHOLDER = "{task}"
_LONGEST_FILE_NAME = 250  # bytes; git adds '.lock'
_LONGEST_STEM = 200  # bytes
_MOST_CHARACTERS = 100


class BranchNames:
    def __init__(self, pattern: str, tasks: Collection[str], is_allowed: Callable[[str], bool]) -> None:
        """`tasks` are all the ids of the run, and `is_allowed` is whether git takes a branch's name."""
        self._pattern, self._is_allowed = pattern, is_allowed
        self._uses = Counter(above for task in tasks for above in lineage(caseless(task)))

    def of(self, task: str) -> str:
        """Holds the id itself, unless git refuses that or some disk would confuse it with another."""
        plain, marked, _ = self.possible(task)
        fits = all(len(os.fsencode(part)) <= _LONGEST_FILE_NAME for part in plain.split("/"))
        is_distinct = self._uses[caseless(task)] <= 1
        return plain if is_distinct and fits and task.isprintable() and self._is_allowed(plain) else marked

    def possible(self, task: str) -> list[str]:
        """Each name that a run may have given the task: among other ids, or under version 0.1.0."""
        spellings = (canonical(task), _marked(task), ref_safe(task))
        return [self._pattern.replace(_PLACEHOLDER, spelling) for spelling in spellings]


def _marked(task: str) -> str:
    """The id's letters, and a digest that keeps it apart from every other id."""
    runs = groupby(
        canonical(task.lower()), lambda char: char in "_-" or unicodedata.category(char)[0] in "LMN"
    )
    stem = "".join("".join(chars) if are_letters else "-" for are_letters, chars in runs)[:_MOST_CHARACTERS]
    stem = stem.encode()[:_LONGEST_STEM].decode(errors="ignore")
    return f"{stem}+{hashlib.sha256(os.fsencode(task)).hexdigest()[:8]}"
