"""Keeping a command's variables, and Python environments elsewhere, from leading it to the checkout."""

import ast
import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.workspaces.copy.repair import mention_of
from supervisor.workspaces.toolchains import CopyToolchains
from supervisor.workspaces.toolchains.projects import Projects

_SITES = ("lib/python*/site-packages", "lib/python*/dist-packages", "local/lib/python*/dist-packages")
_PROGRAM = re.compile(r"([^\s;&|()<>=:`]+)/bin\b")
_MAPPING = re.compile(r"^MAPPING\b[^=\n]*= *(\{.*\})$", re.MULTILINE)


class Environment:
    """The variables that keep a command in its copy.

    `copied` says whether a path of the checkout is in workspaces too.
    """

    def __init__(self, repo: Repository, projects: Projects, copied: Callable[[str], bool]) -> None:
        self._repo, self._copied = repo, copied
        self._mention = mention_of(repo.root)
        self._toolchains = CopyToolchains(projects)
        sites = sorted({site for site in _site_directories(os.environ) if self._inside(str(site)) is None})
        self._imports = list(dict.fromkeys(path for site in sites for path in self._editable_roots(site)))

    def variables(self, root: Path, own: Mapping[str, str], argv: Sequence[str] = ()) -> dict[str, str]:
        """What to set for a command in the workspace at `root`. Its `own` variables win."""
        changed = self._toolchains.variables(root)
        for name, value in (os.environ | changed).items():
            if not name.startswith("GIT_") and name != "HOME" and self._mention.search(os.fsencode(value)):
                changed[name] = ":".join(self._moved(part, root) for part in value.split(":"))
        # Should the child remove its .git, git must not find a repository further up.
        changed |= {"GIT_CEILING_DIRECTORIES": str(root.parent), **own}
        named = (site for site in _named_sites(argv) if self._inside(str(site)) is None)
        imports = dict.fromkeys([*self._imports, *(p for site in named for p in self._editable_roots(site))])
        if imports:
            first = changed.get("PYTHONPATH", os.environ.get("PYTHONPATH"))
            changed["PYTHONPATH"] = ":".join(filter(None, [first, *(str(root / p) for p in imports)]))
        return changed

    def _moved(self, text: str, root: Path) -> str:
        path = self._inside(text)
        return text if path is None else str(root / path)

    def _inside(self, text: str) -> str | None:
        path = self._repo.relative(Path(text)) if os.path.isabs(text) else None
        if path is None or path == ".":
            return path
        return path if self._copied(path) or not os.path.lexists(text) else None

    def _editable_roots(self, site: Path) -> Iterator[str]:
        """The directories of the checkout that this environment imports from."""
        for file in sorted({*site.glob("*.pth"), *site.glob("*.egg-link"), *site.glob("*editable*.py")}):
            try:
                content = file.read_bytes()
            except OSError:
                continue
            text = os.fsdecode(content)
            if file.suffix != ".py":
                lines = (os.path.normpath(site / line.strip()) for line in text.splitlines() if line.strip())
                yield from (path for line in lines if os.path.isdir(line) and (path := self._inside(line)))
            elif self._mention.search(content):
                yield from self._mapped_roots(file, text)

    def _mapped_roots(self, file: Path, text: str) -> Iterator[str]:
        """The directories of the checkout that an editable install's import hook leads to.

        setuptools' finder comes after PYTHONPATH. Other import hooks come before it.
        """
        mapping: dict[str, str] = {}
        with contextlib.suppress(ValueError, SyntaxError):
            mapping = ast.literal_eval(match[1]) if (match := _MAPPING.search(text)) else {}
        suffixes = {place: "/" + module.replace(".", "/") for module, place in mapping.items()}
        if not mapping or not all(place.endswith(suffix) for place, suffix in suffixes.items()):
            raise SuperviseError(
                f"{file} makes Python import from {self._repo.root}, so a check in a copy would test "
                "your checkout and not the agents' work",
                "use a virtual environment that lies in the checkout and is ignored by git, "
                "or take that environment off PATH and install with `setup`",
            )
        roots = (self._inside(place.removesuffix(suffix)) for place, suffix in suffixes.items())
        yield from filter(None, roots)


def _named_sites(argv: Sequence[str]) -> Iterator[Path]:
    """The site-packages of environments that a command names, as in `. ~/venvs/shop/bin/activate`."""
    for word in _PROGRAM.findall(re.sub("[\"']", "", " ".join(argv))):
        prefix = os.path.expanduser(os.path.expandvars(word))
        if os.path.isabs(prefix) and any(
            os.path.exists(f"{prefix}/{mark}") for mark in ("pyvenv.cfg", "conda-meta")
        ):
            for pattern in _SITES:
                yield from Path(prefix).glob(pattern)


def _site_directories(environment: Mapping[str, str]) -> Iterator[Path]:
    """The site-packages of the Pythons that a command is likely to start."""
    prefixes = [Path(os.path.expanduser("~/.local"))]
    prefixes += [Path(value) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (value := environment.get(name))]
    for program in ("python", "python3", "pytest"):
        if found := shutil.which(program, path=environment.get("PATH")):
            folder = Path(found).absolute().parent
            prefixes.append(folder.parent)
            if folder.name == "shims":  # pyenv
                prefixes += folder.parent.glob("versions/*")
    for prefix in prefixes:
        for pattern in _SITES:
            yield from prefix.glob(pattern)
