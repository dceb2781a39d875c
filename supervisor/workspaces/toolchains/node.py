"""Keeping pnpm and Yarn on the user's store, and from hard-linking to it."""

import os
import re
import shlex
from pathlib import Path

from supervisor.workspaces.toolchains.projects import Projects, read_text, user_folder

_VALUE = r""" *["']?(.+?)["']?,? *(?: #.*)?\r?$"""
# One pattern for INI, YAML and JSON: parsing .modules.yaml, which lists every package, would be slow.
_STORE = re.compile(f'^ *"?(?:storeDir|store-dir)"? *[:=]{_VALUE}', re.M)
_LAYOUT_VERSION = re.compile(r"/v\d+\Z")
_YARN_GLOBAL = ".yarn-global"


class Yarn:
    """Yarn 2 and later, in the two modes that hard-link from its global folder."""

    def __init__(self, projects: Projects) -> None:
        folders = projects.holding(".yarnrc.yml", "yarn.lock")
        above = [*projects.root.parents, Path(os.path.expanduser("~"))] if folders else []
        self._settings = "\n".join(read_text(folder / ".yarnrc.yml") for folder in (*folders, *above))
        self._pnpm_linker = self._setting("nodeLinker") == "pnpm"

    def variables(self, root: Path) -> dict[str, str]:
        # Only where the mode is in use, since Yarn refuses a setting that its version does not know.
        if self._pnpm_linker:
            return {"YARN_GLOBAL_FOLDER": str(root / _YARN_GLOBAL)}
        return {"YARN_NM_MODE": "hardlinks-local"} if self._setting("nmMode") == "hardlinks-global" else {}

    def lending_steps(self) -> list[str]:
        """Shell commands that give Yarn a global folder of its own, with the user's downloads.

        They are for its pnpm linker, which cannot be told to copy.
        """
        if not self._pnpm_linker:
            return []
        data = os.environ.get("XDG_DATA_HOME")
        theirs = self._setting("globalFolder") or (f"{data}/yarn/berry" if data else "~/.yarn/berry")
        cache, ours = shlex.quote(os.path.abspath(os.path.expanduser(f"{theirs}/cache"))), _YARN_GLOBAL
        steps = [f"mkdir -p {cache} {ours}", f"echo '*' > {ours}/.gitignore", f"ln -sfn {cache} {ours}/cache"]
        return [" && ".join(steps) + " || exit"]

    def _setting(self, name: str) -> str:
        variable = "YARN_" + re.sub("([A-Z])", r"_\1", name).upper()
        found = re.search(f"^{name}:{_VALUE}", self._settings, re.M)
        return os.environ.get(variable) or (found[1] if found else "")


def pnpm_variables(projects: Projects) -> dict[str, str]:
    folders = projects.holding("pnpm-lock.yaml", "pnpm-workspace.yaml", "node_modules/.modules.yaml")
    if not folders and '"pnpm@' in read_text(projects.root / "package.json"):
        folders = [projects.root]
    if not folders:
        return {}
    settings = {"package_import_method": "clone-or-copy"}
    # Left alone, it starts a new store on the workspace's mount, and then disowns node_modules.
    store = _pnpm_store(folders)
    if store.is_absolute() and projects.is_outside(store):
        settings["store_dir"] = str(store)
    # It reads the first prefix up to version 10, and the second from 11 on.
    return {f"{tool}_config_{name}": value for tool in ("npm", "pnpm") for name, value in settings.items()}


def _pnpm_store(folders: list[Path]) -> Path:
    """The pnpm store that the checkout was installed from, or else the one that it would be."""
    for folder in folders:
        if recorded := _STORE.search(read_text(folder / "node_modules/.modules.yaml")):
            return Path(_LAYOUT_VERSION.sub("", recorded[1]))
    for name, value in os.environ.items():
        if value and name.lower() in ("pnpm_config_store_dir", "npm_config_store_dir"):
            return Path(os.path.expanduser(value))
    own = user_folder("XDG_CONFIG_HOME", "~/.config", "~/Library/Preferences") / "pnpm"
    files = [folder / name for folder in folders for name in ("pnpm-workspace.yaml", ".npmrc")]
    for file in (*files, own / "config.yaml", own / "rc", Path(os.path.expanduser("~/.npmrc"))):
        if configured := _STORE.search(read_text(file)):
            return Path(os.path.expanduser(os.path.expandvars(configured[1])))
    data = user_folder("XDG_DATA_HOME", "~/.local/share", "~/Library")
    return user_folder("PNPM_HOME", str(data / "pnpm")) / "store"
