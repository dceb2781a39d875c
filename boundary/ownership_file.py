"""Reading and checking `ownership.yaml`."""

import re
from itertools import islice

import msgspec

from boundary.ownership import OWNERSHIP_FILE, Ownership, OwnershipSpec
from boundary.problems import InvalidInput, Problem
from boundary.schema import Document

# Names appear in `--task a,b:prompt` and in commit trailers.
_BAD_NAME = re.compile(r"\A\Z|\A\s|\s\Z|[,:\x00-\x1f\x7f]")
# A thousand owners of one path make half a million pairs.
_MOST_TIES = 100


def parse_ownership(data: bytes, file: str = OWNERSHIP_FILE) -> Ownership:
    """The ownership that the file describes. Raises InvalidInput with every mistake in it."""
    problems: list[Problem] = []
    ownership = read_ownership(data, file, problems)
    if problems:
        raise InvalidInput(problems)
    return ownership


def read_ownership(data: bytes, file: str, problems: list[Problem]) -> Ownership:
    """The ownership, as far as the file is valid. Its mistakes are added to `problems`."""
    document = Document(data, file, problems)
    spec = document.read(OwnershipSpec)
    if not document.has("owners"):
        document.complain(("owners",), "no owners are listed", "`supervise plan` proposes some")
    if spec.timeout is not None and not spec.timeout:
        document.complain(("timeout",), "'timeout' cannot be 0", "write it like 30m, or leave it out")
    for name, owner in spec.owners.items():
        at = ("owners", name)
        if _BAD_NAME.search(name):
            document.complain(at, f"{name!r} cannot name an owner", "leave out commas and colons")
        if not document.has(*at, "paths"):
            document.complain(at, f"owner '{name}' has no paths", "add 'paths: [some/directory]'")
        known = _known_owners(document, (*at, "depends_on"), owner.depends_on, spec)
        spec.owners[name] = msgspec.structs.replace(owner, depends_on=known)
    _review_checks(document, spec)
    ownership = Ownership(spec)
    for first, second in islice(ownership.ties(), _MOST_TIES):
        document.complain(
            ("owners", second.owner, "paths", spec.owners[second.owner].paths.index(second.pattern)),
            f"owners overlap: '{second.pattern}' of '{second.owner}' ties with '{first.pattern}' of "
            f"'{first.owner}' (line {document.line('owners', first.owner, 'paths')})",
            "give the path to one owner, or list it under the other's 'except'",
        )
    return ownership


def _review_checks(document: Document, spec: OwnershipSpec) -> None:
    if spec.check_jobs == 0:
        document.complain(("check_jobs",), "'check_jobs' cannot be 0", "write 1 or more, or auto")
    for name, check in spec.checks.items():
        at = ("checks", name)
        if not name.strip() or not name.isprintable() or name.startswith("("):
            document.complain(at, f"{name!r} cannot name a check", "take a plain word, such as lint")
        if not check.run.strip():
            document.complain(at, f"check '{name}' has no command", "add 'run: COMMAND'")
        known = _known_owners(document, (*at, "owner"), check.owner, spec)
        spec.checks[name] = msgspec.structs.replace(check, owner=known)


def _known_owners(
    document: Document, at: tuple[str, ...], names: tuple[str, ...], spec: OwnershipSpec
) -> tuple[str, ...]:
    """It complains of the others."""
    for index, name in enumerate(names):
        if name not in spec.owners:
            document.unknown((*at, index), "owner", name, spec.owners)
    return tuple(name for name in names if name in spec.owners)
