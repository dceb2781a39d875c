"""Which sandbox Codex gets. It is off only if no file of the user's has a word on it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from supervisor.agents.events import dig
from supervisor.agents.protocol import Site
from supervisor.agents.routing import folder, read_text

SYSTEM_FOLDER = Path("/etc/codex")
_READ_ONLY, _WORKSPACE, _FULL = _MODES = ("read-only", "workspace-write", "danger-full-access")
_PROFILES = {":read-only": _READ_ONLY, ":workspace": _WORKSPACE, ":danger-full-access": _FULL}

Config = dict[str, Any]


class Choice(NamedTuple):
    #: None for what only Codex can work out, such as a profile of the user's.
    mode: str | None
    #: The setting, in words.
    source: str
    #: Whether Codex comes to that mode without being told.
    is_known_to_codex: bool = True


class Sandbox(NamedTuple):
    flags: list[str]
    overrides: list[str]
    #: The setting that may keep it from writing in the workspace.
    barrier: str | None = None


def layers(root: Path) -> dict[Path, Config | None]:
    """Codex's files, the project's last. None for one that makes no sense."""
    files = [SYSTEM_FOLDER / "config.toml", folder("CODEX_HOME", ".codex") / "config.toml"]
    files += [SYSTEM_FOLDER / "managed_config.toml", root / ".codex/config.toml"]
    return {file: _read(file) for file in files}


def _read(file: Path) -> Config | None:
    import tomllib  # slow to import, and most runs have no use for it

    try:
        return tomllib.loads(read_text(file))
    except (tomllib.TOMLDecodeError, RecursionError):
        return None


def choose(site: Site) -> Sandbox:
    *own, project = layers(site.root).items()
    required = _required()
    choice = _distrust(own, site) or _chosen(own) or required
    # Codex skips the project's file in a folder that it does not trust, such as a copy of a trusted one.
    if (theirs := _chosen([project])) and (not choice or _is_stricter(theirs.mode, choice.mode)):
        choice = theirs._replace(is_known_to_codex=theirs.mode is None)
    if not choice:  # its default is read-only
        return Sandbox([f"--sandbox={_FULL}"], ['approval_policy="never"'])
    flags = [] if choice.is_known_to_codex else [f"--sandbox={choice.mode}"]
    config = {key: value for _, layer in (*own, project) for key, value in (layer or {}).items()}
    opens = choice.mode == _WORKSPACE and (not required or required.mode)
    users = {
        key: value for _, layer in own for key, value in (layer or {}).items()
    }  # the project opens nothing
    overrides = (
        _opening(site.mailbox, users, bool(flags) or "sandbox_mode" in config)
        if site.mailbox and opens
        else []
    )
    profile = json.dumps(dig(config, "permissions", str(config.get("default_permissions"))), default=str)
    may_write = choice.mode in (_WORKSPACE, _FULL) or (
        not choice.mode and ('"write"' in profile or '":workspace"' in profile)
    )
    return Sandbox(flags, overrides, None if may_write else choice.source)


def _is_stricter(mode: str | None, other: str | None) -> bool:
    return bool(mode and other and _MODES.index(mode) < _MODES.index(other))


def _required() -> Choice | None:
    """What an administrator leaves to a user who has chosen nothing. Codex enforces it, whatever we ask."""
    limits = _read(file := SYSTEM_FOLDER / "requirements.toml")
    source = f"{file} limits its sandbox"
    if limits is None or limits.keys() & {"allowed_permission_profiles", "default_permissions"}:
        return Choice(None, source)
    if not limits.keys() & {"allowed_sandbox_modes", "allowed_approval_policies", "permissions"}:
        return None
    may_write = _WORKSPACE in str(limits.get("allowed_sandbox_modes", _WORKSPACE))
    return Choice(_WORKSPACE if may_write else _READ_ONLY, source, is_known_to_codex=False)


def _distrust(own: list[tuple[Path, Config | None]], site: Site) -> Choice | None:
    for file, config in own:
        if any(dig(config, "projects", str(place), "trust_level") == "untrusted" for place in site.places):
            return Choice(None, f"the project is untrusted in {file}")
    return None


def _chosen(layers: list[tuple[Path, Config | None]]) -> Choice | None:
    """What these files say, of which later ones outrank earlier ones."""
    values: dict[str, tuple[Any, Path]] = {}
    for file, config in layers:
        if config is None:
            return Choice(None, f"{file} cannot be read")
        values |= {key: (value, file) for key, value in config.items()}
    named = [key for key in ("profile", "sandbox_mode", "default_permissions") if key in values]
    if named:
        value, file = values[key := named[0]]
        modes = {"sandbox_mode": {mode: mode for mode in _MODES}, "default_permissions": _PROFILES}
        mode = modes.get(key, {}).get(str(value)) if len(named) == 1 else None
        return Choice(mode, f"{key} is {value} in {file}")
    if "permissions" in values:
        return Choice(None, f"there are permissions in {values['permissions'][1]}")
    # Without a sandbox, Codex would have next to nothing to ask approval for.
    if "sandbox_workspace_write" in values or values.get("approval_policy", ["never"])[0] != "never":
        return Choice(_WORKSPACE, "", is_known_to_codex=False)
    return None


def _opening(mailbox: Path, config: Config, by_mode: bool) -> list[str]:
    """Opens the folder for `supervise ask`. An --add-dir would outlast the folder in a resumed turn."""
    if by_mode:
        own = dig(config, "sandbox_workspace_write", "writable_roots")
        roots = json.dumps([*(own if isinstance(own, list) else ()), str(mailbox)], ensure_ascii=False)
        return [f"sandbox_workspace_write.writable_roots={roots}"]
    rule = f'{json.dumps(str(mailbox), ensure_ascii=False)}="write"'
    profile = f'permissions.supervise={{extends=":workspace",filesystem={{{rule}}}}}'
    return [profile, 'default_permissions="supervise"']
