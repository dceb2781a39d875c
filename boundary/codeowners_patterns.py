"""Translates CODEOWNERS, where the last match wins, into owners, where the longest prefix does."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from boundary.codeowners_file import TOKEN, Rule, Source
from boundary.ownership import OWNERSHIP_FILE, Owner
from boundary.patterns import Pattern, canonical, lineage
from boundary.problems import Problem
from boundary.tree import Tree, below
from boundary.words import abridged, count

_UNSPELLABLE = re.compile(r"[\x00-\x1f\x7f{}\\*?]")


@dataclass(eq=False)
class _Piece:
    """One pattern of a line."""

    rule: Rule
    pattern: Pattern
    #: For `docs/*`: what lies deeper, which our pattern would cover too.
    deeper: Pattern | None = None
    order: int = 0


@dataclass
class _Group:
    """Pieces that can be one owner: `except` holds for all of an owner's paths."""

    pieces: list[_Piece] = field(default_factory=list)
    excepted: list[Pattern] = field(default_factory=list)


class Translation:
    def __init__(self, source: Source, tree: Tree) -> None:
        self.source, self._tree = source, tree
        outcome = source.apply(tree)
        self.notes = [*source.skipped, *outcome.notes]
        self.owners: dict[str, Owner] = {}
        #: Whom each owner stands for.
        self.handles: dict[str, tuple[str, ...]] = {}
        #: The rule that decides for each file, as the forge has it.
        self.deciding = outcome.deciding
        self._pieces: list[_Piece] = []
        self._at: dict[str, list[_Piece]] = {}
        self._under: dict[str, list[_Piece]] = {}
        #: The files that each rule decides, by the rule's identity.
        self._won: dict[int, list[str]] = {}
        for path, rule in self.deciding.items():
            self._won.setdefault(id(rule), []).append(path)
        for rule, files in outcome.matched:
            for piece in self._spell(rule, files):
                piece.order = len(self._pieces)
                self._pieces.append(piece)
                self._at.setdefault(piece.pattern.anchor, []).append(piece)
                for above in list(lineage(piece.pattern.anchor))[1:]:
                    self._under.setdefault(above, []).append(piece)
        self._name(self._group())

    def note(self, rule: Rule, message: str) -> None:
        self.notes.append(Problem(self.source.file, rule.line, message))

    def _spell(self, rule: Rule, files: list[str]) -> list[_Piece]:
        pattern = Pattern([canonical(_segment(segment)) for segment in rule.segments])
        if pattern.text.startswith("!") or pattern.text.isspace():
            pattern = Pattern(("?" + pattern.segments[0][1:], *pattern.segments[1:]))
        inside = Pattern((*pattern.segments, "*"))
        if (
            pattern.is_literal
            and rule.is_exact
            and not rule.files_only
            and not (rule.directories_only and self._is_file(pattern))
        ):
            return [_Piece(rule, pattern)]
        if rule.directories_only and not self._gives(files, pattern):
            pattern = inside
        piece = _Piece(rule, pattern, inside if rule.files_only else None)
        # A line without the files deeper down cannot be written under another owner's `except`.
        rivals = piece.deeper and any(_must_yield(earlier, piece) for earlier in self._meeting(pattern))
        if not rivals and self._gives(files, pattern, piece.deeper):
            return [piece]
        files = [path for path in self._won.get(id(rule), ()) if path != OWNERSHIP_FILE]
        listed = f"it is taken as its {count(len(files), 'file')} of today"
        self.note(rule, f"no pattern says just what {rule.text} does here, so {listed}")
        return [_Piece(rule, Pattern.for_path(path)) for path in files]

    def _gives(self, files: list[str], pattern: Pattern, without: Pattern | None = None) -> bool:
        paths = below(self._tree.paths, pattern.anchor if pattern.anchor.isascii() else "")
        needle = max(re.split(r"[*?/]", "/".join(pattern.segments)), key=len)  # quicker than a match
        paths = [p for p in paths if needle in p or not p.isascii()]
        found = [p for p in paths if pattern.matches(p) and not (without and without.matches(p))]
        return found == files and not self._is_file(pattern)

    def _is_file(self, pattern: Pattern) -> bool:
        return pattern.is_literal and pattern.anchor in self._tree

    def _overlap(self, a: Pattern, b: Pattern) -> bool:
        for file, other in ((a, b), (b, a)):
            if self._is_file(file) and a.rank != b.rank:  # nothing lies below a file
                return other.matches(file.anchor)
        return a.overlaps(b)

    def _meeting(self, pattern: Pattern, after: int = -1) -> Iterator[_Piece]:
        near = [piece for above in lineage(pattern.anchor) for piece in self._at.get(above, ())]
        near += self._under.get(pattern.anchor, ())
        return (piece for piece in near if piece.order > after and self._overlap(piece.pattern, pattern))

    def _group(self) -> dict[tuple[str, ...], list[_Group]]:
        """Each team's groups. Built from the last line up, so a piece only joins those that win over it."""
        teams: dict[tuple[str, ...], list[_Group]] = {}
        dropped: set[_Piece] = set()
        for piece in reversed(self._pieces):
            later = [p for p in self._meeting(piece.pattern, piece.order) if p not in dropped]
            if over := next((p for p in later if not p.deeper and p.pattern.covers(piece.pattern)), None):
                dropped.add(piece)
                if over.rule.handles != piece.rule.handles:
                    self.note(piece.rule, f"line {over.rule.line} overrides all of {piece.pattern}")
            elif piece.rule.handles:
                winners = sorted((p for p in later if _must_yield(piece, p)), key=lambda p: p.order)
                groups = teams.setdefault(piece.rule.handles, [])
                if not any(self._join(group, piece, winners) for group in groups):
                    groups.append(_Group())
                    self._join(groups[-1], piece, winners)
        return teams

    def _join(self, group: _Group, piece: _Piece, winners: Sequence[_Piece]) -> bool:
        """Adds the piece, unless an `except` would then take away what one of the group's lines wins."""
        winners = [winner for winner in winners if winner not in group.pieces]
        if any(p.deeper and self._takes(p.deeper, piece) for p in group.pieces):
            return False
        for other in group.pieces:
            harmful = [w.pattern for w in winners if w.order < other.order]
            harmful += [piece.deeper] if piece.deeper else []
            if any(self._takes(pattern, other) for pattern in harmful):
                return False
        group.pieces.insert(0, piece)
        group.excepted += [winner.pattern for winner in winners] + ([piece.deeper] if piece.deeper else [])
        return True

    def _takes(self, excepted: Pattern, piece: _Piece) -> bool:
        """Whether the `except` would take files away from the piece.

        Judged by today's files: an unanchored pattern could meet any other, and would split every team.
        """
        return self._overlap(excepted, piece.pattern) and (
            excepted.covers(piece.pattern) or any(map(excepted.matches, self._won.get(id(piece.rule), ())))
        )

    def _name(self, teams: dict[tuple[str, ...], list[_Group]]) -> None:
        short = _short_names({handle for team in teams for handle in team})
        for team, groups in sorted(teams.items()):
            words = [short[handle] for handle in team]
            wanted = "+".join(words if len(words) <= 3 else [*words[:2], f"{len(words) - 2}-more"])
            names = []
            for group in reversed(groups):
                name, number = wanted, 1
                while name in self.owners or (number > 1 and name in short.values()):
                    number += 1
                    name = f"{wanted}-{number}"
                names.append(name)
                self.handles[name] = team
                paths = tuple(piece.pattern for piece in group.pieces)
                self.owners[name] = Owner(paths, tuple(dict.fromkeys(group.excepted)))
            if len(names) > 1:
                why = "an 'except' for one of its lines would undo another"
                self.note(groups[0].pieces[0].rule, f"{' '.join(team)} becomes {abridged(names)}: {why}")


def _must_yield(earlier: _Piece, later: _Piece) -> bool:
    """Whether the earlier piece needs an `except`, as the prefixes alone would not let the later one win."""
    if not earlier.rule.handles:
        return False
    if earlier.rule.handles == later.rule.handles:
        return earlier.pattern.rank == later.pattern.rank
    return not later.rule.handles or earlier.pattern.rank >= later.pattern.rank


def _segment(segment: str) -> str:
    if segment == "**":
        return segment
    return "".join("*" if t[0] == "*" else _UNSPELLABLE.sub("?", t[-1]) for t in TOKEN.findall(segment))


def _short_names(handles: set[str]) -> dict[str, str]:
    """A short owner's name for each handle.

    `@acme/api` is `api`, or `acme-api` if another handle would be `api` too.
    """
    rivals: dict[str, list[str]] = {}
    for handle in handles:
        rivals.setdefault(handle.lstrip("@").partition("@")[0].rpartition("/")[2], []).append(handle)
    return {
        handle: re.sub(r"[^\w.]+", "-", word if len(sharing) == 1 else handle).strip("-") or "owner"
        for word, sharing in rivals.items()
        for handle in sharing
    }
