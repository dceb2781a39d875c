"""A CODEOWNERS file, read and matched as GitLab does: the last match of every section applies."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from boundary.codeowners_file import Outcome, Rule
from boundary.codeowners_globs import Glob, in_common, matches, matching, parse_glob, without_ranges
from boundary.problems import Problem
from boundary.tree import Tree
from boundary.words import abridged

#: As lenient as GitLab, which takes `[Mm]akefile` for the section 'Mm'.
_HEADING = re.compile(r"(\^?)\[(.*?)\](?:\[[\s\d]*\])?([@\w./\s-]*)", re.ASCII)
_WELL_FORMED_HEADING = re.compile(r"\^?\[[^\]]+\](\[\d+\])?(\s+[^\s@]*@\S+)*(\s+#.*)?")
#: It may as well be a range with its owners, in a file for GitHub.
_SHORT_HEADING = re.compile(r"\[[^\]]{1,3}\]\s+[^\s#].*")
_GAP = re.compile(r"(?<!\\)\s+", re.ASCII)
_ROLE = re.compile(r"(@@(?:developer|maintainer|owner))s?", re.IGNORECASE)
_NAME = re.compile(r"(?<![\w@])@[\w.][\w.-]*(?:/[\w.][\w.-]*)*", re.ASCII)
_EMAIL = re.compile(r"[\w.%+'-]{1,100}@[\w-]+(?:\.[\w-]+)*", re.ASCII)
#: GitLab's name for the lines above the first heading.
_UNNAMED = "codeowners"


@dataclass(frozen=True, eq=False)
class _Entry:
    line: int
    text: str
    glob: Glob
    handles: tuple[str, ...]
    is_exclusion: bool
    is_optional: bool

    @property
    def strength(self) -> tuple[bool, int]:
        """Within a section, an exclusion wins wherever it stands, and else the later line."""
        return self.is_exclusion, self.line


#: The entries that decide for a file, one for each section: the required ones, and the optional ones.
_Claims = tuple[tuple[_Entry, ...], tuple[_Entry, ...]]


class GitLabCodeowners:
    forge = "GitLab"

    def __init__(self, file: str, text: str, sign: str | None = None) -> None:
        self.file = file
        #: What shows that a file which either forge would read is GitLab's.
        self.sign = sign
        self.skipped: list[Problem] = []
        # A pattern that is written twice in a section counts only the second time, even an exclusion.
        sections: dict[str, dict[Glob, _Entry]] = {}
        name, is_optional, defaults = _UNNAMED, False, tuple[str, ...]()
        for number, line in _lines(text):
            if heading := _HEADING.match(line):
                name, is_optional = heading[2].casefold(), bool(heading[1])
                defaults = _handles(heading[3].split())
                written = _handles(_before_comment(line.partition("]")[2]))
                if defaults != written or not _WELL_FORMED_HEADING.fullmatch(line):
                    owners = f"the default owners {' '.join(defaults)}" if defaults else "no default owners"
                    self._note(number, f"GitLab reads this as the section [{heading[2]}], with {owners}")
            elif line.startswith(("[", "^[")):
                self._note(number, "skipped as invalid: the heading lacks its ']'")
            else:
                entry = self._entry(number, line, defaults, is_optional)
                sections.setdefault(name, {})[entry.glob] = entry
        self._sections = [sorted(each.values(), key=lambda e: e.strength) for each in sections.values()]

    def _note(self, line: int, message: str) -> None:
        self.skipped.append(Problem(self.file, line, message))

    def _entry(self, number: int, line: str, defaults: tuple[str, ...], is_optional: bool) -> _Entry:
        text, *rest = _GAP.split(line, maxsplit=1)
        if text.startswith("!"):
            return _Entry(number, text, parse_glob(text[1:]), (), True, is_optional)
        words = "".join(rest).split()
        handles, before_comment = _handles(words) if words else defaults, _before_comment("".join(rest))
        if wrong := [word for word in before_comment if not _handles([word])]:
            self._note(number, f"GitLab ignores {abridged(map(repr, wrong), 3)}: no @name, @@role or email")
        elif words and handles != (_handles(before_comment) or defaults):
            owners = " ".join(handles) or "nobody"
            self._note(number, f"GitLab has no comments after a pattern, so it gives {text} to {owners}")
        return _Entry(number, text, parse_glob(text), handles, False, is_optional)

    def apply(self, tree: Tree) -> Outcome:
        """Flattens the sections into one list of rules, with a rule for each set of entries that meet.

        A file matches only those sets whose entries are, section by section, no stronger than its own.
        So with the sets in order of strength, the last match wins, as on GitHub.
        """
        outcome = Outcome()
        files = {e: matching(e.glob, tree.paths) for section in self._sections for e in section}
        required: dict[str, list[_Entry]] = {}
        optional: dict[str, list[_Entry]] = {}
        for section in self._sections:
            winners = _winners(section, files)
            outcome.notes += self._idle(section, files, winners, tree)
            claims = optional if all(entry.is_optional for entry in section) else required
            for path, entry in _without_needless(winners, section, files).items():
                claims.setdefault(path, []).append(entry)
        won: dict[_Claims, list[str]] = {}
        for path in tree.paths:
            first = tuple(required.get(path, ()))
            second = () if any(entry.handles for entry in first) else tuple(optional.get(path, ()))
            if first or second:
                won.setdefault((first, second), []).append(path)
        sets = {entry: frozenset(paths) for entry, paths in files.items()}
        for both in sorted(won, key=lambda both: [(len(it), [e.strength for e in it]) for it in both]):
            entries = sorted((*both[0], *both[1]), key=lambda entry: (len(files[entry]), -entry.line))
            shared = sorted(frozenset.intersection(*(sets[entry] for entry in entries)))
            for rule, matched, decided in _rules(entries, shared, won[both]):
                outcome.matched.append((rule, matched))
                outcome.deciding.update(dict.fromkeys(decided, rule))
        return outcome

    def _idle(
        self, section: list[_Entry], files: dict[_Entry, list[str]], winners: dict[str, _Entry], tree: Tree
    ) -> Iterator[Problem]:
        """A note for each entry that decides for no file."""
        busy, globs = set(winners.values()), {entry.glob for entry in section}
        for entry in section:
            as_directory = (*entry.glob, "**", "*")
            if entry in busy or (files[entry] and entry.is_exclusion):
                continue
            if files[entry]:
                lines = sorted({winners[path].line for path in files[entry]})
                where = f"line{'s' * (len(lines) > 1)} {abridged(map(str, lines), 3)}"
                message = f"{entry.text} is left out: all its files are decided by {where}"
            elif not matching(as_directory, tree.paths):
                message = f"{entry.text} matches no file, and is left out"
            elif as_directory not in globs:
                message = f"{entry.text} matches no file: on GitLab, a directory needs a '/' at its end"
            else:
                continue
            yield Problem(self.file, entry.line, message)


def gitlab_syntax(text: str) -> str | None:
    """Names the first thing in the text that only GitLab understands."""
    for (number, line), (_, following) in pairwise([*_lines(text), (0, "")]):
        if _WELL_FORMED_HEADING.fullmatch(line):
            has_heir = len(following.split()) == 1  # a pattern that takes the default owners
            if has_heir or not _SHORT_HEADING.fullmatch(line):
                return f"line {number} starts a section"
        for word in _before_comment(line)[1:]:
            if _ROLE.fullmatch(word):
                return f"line {number} names a role"
            if _NAME.fullmatch(word) and word.count("/") > 1:
                return f"line {number} names a subgroup"
    return None


def _lines(text: str) -> Iterator[tuple[int, str]]:
    stripped = (line.strip(" \t\v\f\r") for line in text.split("\n"))
    return ((n, line) for n, line in enumerate(stripped, 1) if line.strip() and not line.startswith("#"))


def _before_comment(text: str) -> list[str]:
    """The words up to what its writer meant as a comment."""
    return text.partition("#")[0].split()


def _handles(words: Iterable[str]) -> tuple[str, ...]:
    found = set[str]()
    for word in words:
        role = _ROLE.fullmatch(word)
        found.update([role[1]] if role else _NAME.findall(word) + _EMAIL.findall(word))
    return tuple(sorted({handle.lower().rstrip(".") for handle in found}))


def _winners(section: Iterable[_Entry], files: dict[_Entry, list[str]]) -> dict[str, _Entry]:
    return {path: entry for entry in section for path in files[entry]}


def _without_needless(
    winners: dict[str, _Entry], section: list[_Entry], files: dict[_Entry, list[str]]
) -> dict[str, _Entry]:
    """The winners, less entries without owners that take nothing away: they would only add patterns."""
    if all(entry.handles for entry in section):
        return winners
    needed = {winners[path] for entry in section if entry.handles for path in files[entry]}
    return _winners((entry for entry in section if entry in needed), files)


def _rules(
    entries: Sequence[_Entry], shared: list[str], won: list[str]
) -> Iterator[tuple[Rule, list[str], list[str]]]:
    """Rules for where the entries meet, each with the files that it matches and those that it decides.

    The narrowest entry is first. `shared` are the files that all match, and `won` those that they decide.
    """
    narrowest, *others = entries
    globs, meeting = [narrowest.glob], []
    for other in others:
        common = list(dict.fromkeys(each for glob in globs for each in in_common(glob, other.glob)))
        meeting += [] if set(globs) <= set(common) else [other.text]
        globs = [glob for glob in common if any(matches(glob, path) for path in won)]
    text = narrowest.text + (f" with {abridged(meeting, 3)}" if meeting else "")
    handles = tuple(sorted({handle for entry in entries for handle in entry.handles}))
    # The widest first, and of two that are as wide today, the one that will match more new files.
    found = {glob: matching(glob, shared) for glob in globs}
    for glob in sorted(globs, key=lambda glob: (-len(found[glob]), -glob.count("**"), len(glob))):
        if decided := matching(glob, won):
            yield _rule(narrowest.line, text, handles, glob), found[glob], decided
            won = sorted(set(won).difference(decided))
    if won:
        yield replace(_rule(narrowest.line, text, handles, narrowest.glob), is_exact=False), shared, won


def _rule(line: int, text: str, handles: tuple[str, ...], glob: Glob) -> Rule:
    is_directory = glob[-2:] == ("**", "*")
    segments = tuple(map(without_ranges, glob[:-2] if is_directory else glob))
    if is_directory and segments[-2:] == ("**", "*"):  # as GitHub's `a/**/`
        segments = (*segments[:-2], "*")
    return Rule(line, text, handles, segments, is_directory)
