"""A CODEOWNERS file, read and matched as GitHub does.

pathspec backtracks, so a line with over five `*` in one name is skipped with a note. GitHub reads no file of
3 MB or more, and nor do we.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

from boundary.patterns import lineage
from boundary.problems import BadValue, InvalidInput, Problem
from boundary.text import decode
from boundary.tree import Tree

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_MAX_BYTES = 3 * 2**20
#: In one name. pathspec's expressions take time exponential in this.
_MAX_STARS = 5
_LINE = re.compile(r"((?:\\.|\S)+)([^#]*)")
_HANDLE = re.compile(r"@[\w-]+(/[\w.-]+)?|[\w.%+'-]+@[\w-]+(\.[\w-]+)+", re.ASCII)
#: An escaped character, a run of stars, or any other character.
TOKEN = re.compile(r"\\.|\*+|.")


@dataclass(frozen=True)
class Rule:
    line: int
    text: str
    #: Sorted and in lower case, as GitHub minds neither. Empty if the line takes ownership away.
    handles: tuple[str, ...]
    #: From the root, so an unanchored pattern starts with '**'. Escapes are still in them.
    segments: tuple[str, ...]
    directories_only: bool
    #: False if the segments match more than the rule does, as when it stands for lines that meet.
    is_exact: bool = True

    @property
    def files_only(self) -> bool:
        """Whether the rule stops at one level: unlike in .gitignore, `docs/*` leaves out `docs/a/b`."""
        return self.segments[-1:] == ("*",) and not self.directories_only

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        # From the segments and not the text, as pathspec takes `a/**/` for `a/`.
        line = "/" + "/".join(self.segments) + "/" * self.directories_only if self.segments else "*"
        expression, _ = GitIgnoreBasicPattern.pattern_to_regex(line)
        return re.compile(expression or "(?!)", re.DOTALL)

    def matches(self, path: str) -> bool:
        return self._expression.search(path) is not None


@dataclass
class Outcome:
    """What a CODEOWNERS file says of a tree."""

    #: The rules that apply, each with the files that it matches. A later one wins.
    matched: list[tuple[Rule, list[str]]] = field(default_factory=list)
    #: For each file, one of those very objects: two rules may be equal and yet differ in strength.
    deciding: dict[str, Rule] = field(default_factory=dict)
    notes: list[Problem] = field(default_factory=list)


class Source(Protocol):
    """A CODEOWNERS file of either forge."""

    file: str
    forge: str
    #: Why it is taken to be this forge's, if its place does not say.
    sign: str | None
    #: The lines that the forge ignores, or reads otherwise than they look.
    skipped: list[Problem]

    def apply(self, tree: Tree) -> Outcome: ...


class Codeowners:
    forge = "GitHub"
    sign: str | None = None

    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.rules: list[Rule] = []
        self.skipped: list[Problem] = []
        self._by_anchor: dict[str, list[Rule]] = {}
        for number, line in enumerate(text.split("\n"), 1):
            if (found := _LINE.match(line.lstrip())) and not found[1].startswith("#"):
                try:
                    rule = _rule(number, found[1], found[2].split())
                except BadValue as error:
                    self.skipped.append(Problem(file, number, f"skipped as invalid: {error.message}"))
                    continue
                self.rules.append(rule)
                head = re.split(r"[*?\\]", "/".join(rule.segments) + "/")[0]
                self._by_anchor.setdefault(head.rpartition("/")[0], []).append(rule)

    def matching(self, path: str) -> Iterator[Rule]:
        return (r for above in lineage(path) for r in self._by_anchor.get(above, ()) if r.matches(path))

    def deciding(self, path: str) -> Rule | None:
        return max(self.matching(path), key=lambda rule: rule.line, default=None)

    def apply(self, tree: Tree) -> Outcome:
        outcome, matched = Outcome(), dict[int, list[str]]()
        for path in tree.paths:
            for rule in sorted(self.matching(path), key=lambda rule: rule.line):
                matched.setdefault(rule.line, []).append(path)
                outcome.deciding[path] = rule
        for rule in self.rules:
            if rule.line in matched:
                outcome.matched.append((rule, matched[rule.line]))
            else:
                message = f"{rule.text} matches no file, and is left out"
                outcome.notes.append(Problem(self.file, rule.line, message))
        return outcome


def _rule(line: int, text: str, handles: list[str]) -> Rule:
    tokens = TOKEN.findall(text)
    if text.startswith("!"):
        raise BadValue("GitHub has no '!'; a line without owners does that")
    if text.startswith("\\#"):
        raise BadValue("GitHub has no escape for a leading '#'")
    if "[" in tokens or "]" in tokens:
        raise BadValue("GitHub has no '[ ]' ranges; write \\[ and \\] for brackets in a name")
    if "\\" in tokens or "\\/" in tokens:
        raise BadValue("a backslash ends a name")
    if any(sum(t[0] == "*" for t in TOKEN.findall(name)) > _MAX_STARS for name in text.split("/")):
        raise BadValue(f"more than {_MAX_STARS} '*' in one name are too slow to match")
    if wrong := next((handle for handle in handles if not _HANDLE.fullmatch(handle)), None):
        raise BadValue(f"'{wrong}' is no @user, @org/team or email address")
    segments = text.removeprefix("/").removesuffix("/").split("/")
    segments = [s if s == "**" else re.sub(r"(\\.)|(\*)+", r"\1\2", s) for s in segments]  # a**b is a*b
    directories_only = text.endswith("/")
    if "/" not in text.removesuffix("/"):
        segments.insert(0, "**")
    segments = [s for i, s in enumerate(segments) if s != "**" or segments[i + 1 : i + 2] != ["**"]]
    if segments[-2:] == ["**", "*"] and not directories_only:
        segments.pop()
    if segments[-1] == "**":
        segments[-1:], directories_only = ["*"] * directories_only, True
    return Rule(line, text, tuple(sorted({h.lower() for h in handles})), tuple(segments), directories_only)


def read_codeowners(tree: Tree) -> Codeowners:
    """Reads the CODEOWNERS file from the first of the places where GitHub looks."""
    for file in PLACES:
        if file in tree and (data := tree.read(file)) is not None:
            if len(data) >= _MAX_BYTES:
                message = "GitHub does not load a file of 3 MB or more"
                raise InvalidInput([Problem(file, None, message, "join lines by using wildcards")])
            return Codeowners(file, decode(data, file))
    raise BadValue(
        f"there is no CODEOWNERS file: looked for {', '.join(PLACES)}",
        "leave out --codeowners to take the owners from the manifests",
    )
