"""What a range of commits changes: commit by commit, and as a merge into its base."""

import shlex
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from boundary.verdict import Change
from supervisor.errors import SuperviseError
from supervisor.git.command import Git, GitError, split_z
from supervisor.git.entries import RAW_DIFF, Entry, diff_trees, parse_entry
from supervisor.git.reader import ObjectReader
from supervisor.git.repository import Repository
from supervisor.git.trailers import TRAILERS_FORMAT, Stamp, parse_stamp

_SETTINGS = (
    "merge.renames=true",  # an edit follows a file that the other side moved
    "trailer.separators=:",
)
IDENTITY = {f"GIT_{role}_{key}": "supervise" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


@dataclass(frozen=True)
class Commit:
    id: str
    subject: str
    stamp: Stamp
    #: For a merge, how it differs from the automatic merge of its parents.
    changes: list[Change]


@dataclass(frozen=True)
class Range:
    commits: list[Commit]  # oldest first
    #: What merging the head would change in the base.
    merged: list[Change]


def resolve_end(repo: Repository, revision: str) -> str:
    """The id of one end of a range."""
    if commit := repo.lookup_given(revision):
        return commit
    if ".." in revision:
        hint = "give the two ends apart: --base REV --head REV"
    elif repo.lookup(f"refs/remotes/{_remote(repo)}/{revision}"):
        hint = f"did you mean '{_remote(repo)}/{revision}'?"
    elif _is_shallow(repo):
        remote = _remote(repo)
        fetch = shlex.join(["git", "fetch", "--unshallow", remote, f"+refs/heads/*:refs/remotes/{remote}/*"])
        hint = f"this clone is shallow; check the spelling, or run: {fetch}"
    else:
        hint = "check the spelling, or fetch it first"
    raise SuperviseError(f"'{revision}' names no commit", hint)


def read_file(repo: Repository, commit: str, path: str) -> bytes | None:
    """A file's content in a commit, or None if nothing is there. A link is followed within the commit."""
    if not repo.git.run("ls-tree", "-z", commit, "--", path):
        return None
    with closing(ObjectReader(repo.git, follow_links=True)) as reader:
        found = reader.find(f"{commit}:{path}")
    if not found or found.kind != "blob":
        raise SuperviseError(f"{path} in commit {commit[:10]} is not a file", "commit it as a plain file")
    return found.content


def read_range(repo: Repository, base: str, head: str) -> Range:
    """The commits between two ids, and what merging them would change.

    Only merges of three or more parents cost processes of their own.
    """
    with scratch_objects(repo) as git:
        shallow = _is_shallow(repo)
        fork = git.text("merge-base", base, head, ok=(0, 1))
        if not fork and not shallow:
            message = f"the base ({base[:10]}) and the head ({head[:10]}) share no history"
            raise SuperviseError(message, "name the branch that this one will be merged into")
        layout = f"--format=%H %T %P%x00%s%x00{TRAILERS_FORMAT}%x00"
        order = ("--reverse", "--topo-order", "--no-commit-header", "--encoding=UTF-8")
        fields = git.paths("rev-list", *order, layout, head, f"^{base}", "--")
        headers = [field.split() for field in fields[::3]]
        parents = {ids[0]: ids[2:] for ids in headers}
        if shallow and not (fork and all(_is_whole(git, ids) for ids in parents.values())):
            raise SuperviseError(
                "this clone is shallow, and lacks history that the range needs",
                f"run: git fetch --unshallow {shlex.quote(_remote(repo))}",
            )
        changes = _own_changes(git, [commit for commit, ids in parents.items() if len(ids) < 2])
        changes |= _merge_changes(git, [ids for ids in headers if len(ids) > 3])
        commits = [
            Commit(commit, subject, parse_stamp(trailers.split("\n")), changes[commit])
            for commit, subject, trailers in zip(parents, fields[1::3], fields[2::3], strict=True)
        ]
        result = head if fork == base else automatic_merge(git, [base, head])
        return Range(commits, _unparked(diff_trees(git, base, result), [base, head]))


@contextmanager
def scratch_objects(repo: Repository) -> Iterator[Git]:
    """git that reads the repository's objects, and writes new ones to a temporary folder."""
    with tempfile.TemporaryDirectory(prefix="supervise-") as folder:
        (Path(folder) / "info").mkdir()
        (Path(folder) / "info/alternates").write_bytes(bytes(repo.common_dir / "objects") + b"\n")
        no_grafts = f"{folder}/no-grafts"  # a graft hides commits, as `git replace` does
        yield repo.git.using(*_SETTINGS, GIT_OBJECT_DIRECTORY=folder, GIT_GRAFT_FILE=no_grafts, **IDENTITY)


def automatic_merge(git: Git, commits: Sequence[str]) -> str:
    """The tree that git makes of two or more commits, conflict markers included."""
    ours, theirs, *rest = commits
    result = git.attempt("merge-tree", "--write-tree", "-z", "--allow-unrelated-histories", ours, theirs)
    if result.status not in (0, 1) or not result.stdout:  # 1 is a conflict, but some errors too
        raise GitError(f"git merge-tree failed: {result.complaint}")
    tree = split_z(result.stdout)[0]
    if not rest:
        return tree
    step = git.text("commit-tree", "--no-gpg-sign", "-p", ours, "-p", theirs, "-m", "merge", tree)
    return automatic_merge(git, [step, *rest])


def _own_changes(git: Git, commits: list[str]) -> dict[str, list[Change]]:
    request = "".join(f"{commit}\n" for commit in commits).encode()
    fields = iter(git.paths("diff-tree", "--stdin", "--root", "--always", "-r", *RAW_DIFF, stdin=request))
    changes: dict[str, list[Change]] = {}
    current: list[Change] = []
    for field in fields:
        if field.startswith(":"):
            current.append(parse_entry(field, next(fields)).change)
        else:
            current = changes[field] = []
    return changes


def _merge_changes(git: Git, merges: list[list[str]]) -> dict[str, list[Change]]:
    """How each merge differs from the automatic merge of its parents.

    Each merge is given as its id, its tree and its parents.
    """
    if not merges:
        return {}
    automatic = _automatic_merges(git, [ids[2:] for ids in merges])
    pairs = [f"{tree} {ids[1]}" for tree, ids in zip(automatic, merges, strict=True)]
    entries: dict[str, list[Entry]] = {pair: [] for pair in pairs}
    request = "".join(f"{pair}\n" for pair in entries).encode()
    fields = iter(git.paths("diff-tree", "--stdin", "-r", *RAW_DIFF, stdin=request))
    current: list[Entry] = []
    for field in fields:
        *echoed, header = field.split("\n")  # git repeats each request as a line, even with -z
        if echoed:
            current = entries[echoed[-1]]
        current.append(parse_entry(header, next(fields)))
    return {ids[0]: _unparked(entries[pair], ids[2:]) for ids, pair in zip(merges, pairs, strict=True)}


def _automatic_merges(git: Git, merges: list[list[str]]) -> list[str]:
    pairs = [" ".join(parents) for parents in merges if len(parents) == 2]
    flags = ("--stdin", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    result = git.attempt("merge-tree", *flags, stdin="".join(f"{pair}\n" for pair in pairs).encode())
    trees = {}
    if result.status == 0:  # git 2.38 has no --stdin
        records = result.stdout.split(b"\0\0")[:-1]
        trees = {pair: record.split(b"\0")[1].decode() for pair, record in zip(pairs, records, strict=True)}
    return [trees.get(" ".join(parents)) or automatic_merge(git, parents) for parents in merges]


def _unparked(entries: list[Entry], merged: list[str]) -> list[Change]:
    changes: dict[str, Change] = {}
    for entry in entries:
        # Where a file meets a directory, git parks the file under its name plus a merged commit's id.
        name, _, suffix = entry.path.rpartition("~")
        path = name if name and suffix in merged else entry.path
        changes.setdefault(path, entry.change._replace(path=path))
    return list(changes.values())


def _is_whole(git: Git, parents: list[str]) -> bool:
    """Whether a shallow clone holds enough to tell what a commit with these parents changed."""
    if len(parents) < 2:
        return bool(parents)
    return bool(git.text("merge-base", "--octopus", *parents, ok=(0, 1)))


def _is_shallow(repo: Repository) -> bool:
    return repo.git.text("rev-parse", "--is-shallow-repository") == "true"


def _remote(repo: Repository) -> str:
    remotes = repo.git.text("remote").split("\n")
    return remotes[0] if remotes[0] and "origin" not in remotes else "origin"
