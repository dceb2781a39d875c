"""Writing an `ownership.yaml` for people to read and edit."""

import re
from collections.abc import Collection, Iterable

from boundary.ownership import NamedCheck, Owner, OwnershipSpec

_WIDTH = 100
_PLAIN = re.compile(r"(?!\.\.\.)[A-Za-z_.][\w./+-]*", re.ASCII)
# Other YAML readers would take these for something else than text.
_TYPED = re.compile(r"null|true|false|yes|no|on|off|y|n|\.(inf|nan|[\d_].*)", re.IGNORECASE)
_COMMANDS = {
    "setup": "Installs dependencies in a workspace that lacks them.",
    "regenerate": "Rewrites the `discard` files before the check.",
    "check": "Must pass on the whole repository before anything lands.",
}


def scalar(text: str) -> str:
    if _PLAIN.fullmatch(text) and not _TYPED.fullmatch(text):
        return text
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + '"'


def _listing(key: str, values: Iterable[object], indent: str = "") -> list[str]:
    items = [scalar(str(value)) for value in values]
    line = f"{indent}{key}: [{', '.join(items)}]"
    return [line] if len(line) <= _WIDTH else [f"{indent}{key}:", *(f"{indent}  - {item}" for item in items)]


def owner_lines(name: str, owner: Owner) -> list[str]:
    lines = [f"  {scalar(name)}:"]
    for key, values in (("paths", owner.paths), ("except", owner.excepted), ("depends_on", owner.depends_on)):
        if values:
            lines += _listing(key, values, "    ")
    return lines


def check_lines(name: str, check: NamedCheck) -> list[str]:
    lines = [f"  {scalar(name)}:", f"    run: {scalar(check.run)}"]
    for key, values in (("owner", check.owner), ("paths", check.paths)):
        if values:
            lines += _listing(key, values, "    ")
    return lines


def _named_checks(spec: OwnershipSpec) -> list[str]:
    return [
        "",
        "# All must pass before anything lands. Each runs again only when its inputs change: its `owner`,",
        "# what that depends on, its `paths`, the reserved and discard paths, and files that no check names.",
        "checks:",
        *(line for name, check in spec.checks.items() for line in check_lines(name, check)),
        "",
        "# How many checks may run at once. Set 1 if they share a port or a database.",
        "# check_jobs: auto" if spec.check_jobs == "auto" else f"check_jobs: {spec.check_jobs}",
    ]


def render_ownership(spec: OwnershipSpec, unknown: Collection[str] = ()) -> str:
    """The file's text. The `unknown` owners get a comment that their dependencies were not read."""
    owners = []
    for name, owner in spec.owners.items():
        owners += owner_lines(name, owner)
        if name in unknown and len(spec.owners) > 1:
            owners.append("    # Unknown edges: list the owners that it uses under `depends_on`.")
    lines = [
        "# Who may change what. Proposed by `supervise plan`, and yours to edit.",
        "# `supervise who PATH` says whose a path is, and why.",
        "version: 1",
        "",
        "# A path belongs to the owner with the longest matching prefix, so owners may nest.",
        "# Under `overlap: wait`, an owner never runs beside one that it depends on, directly or not.",
        "owners:",
        *owners,
        "",
        "# The supervisor's: a task may change these only under its `allow`, or with `exclusive: true`.",
        *_listing("reserved", spec.reserved),
        "",
        "# Any task may edit these, such as a changelog or a registry. The edits are merged at landing.",
        *_listing("merge", spec.merge),
        "",
        "# Tools rewrite these. An agent's change to one is dropped and reported, and is no violation.",
        *_listing("discard", spec.discard),
    ]
    for key, meaning in _COMMANDS.items():
        command = getattr(spec, key)
        if key == "check" and spec.checks:
            meaning = "Must pass too, after any change: for what the `checks` below leave out."
        lines += ["", f"# {meaning}", f"{key}: {scalar(command)}" if command else f"# {key}: COMMAND"]
    if spec.checks:
        lines += _named_checks(spec)
    lines += ["", "# For each command above. Unset: an hour, or ten times its longest pass if that is more."]
    lines += [f"timeout: {spec.timeout:f}".rstrip("0").rstrip(".") if spec.timeout else "# timeout: 30m"]
    if spec.lend:
        lines += ["", "# Ignored paths that the check sees, although they look like build output."]
        lines += _listing("lend", spec.lend)
    return "\n".join(lines) + "\n"
