"""settings.gradle: which projects a build has, where they lie, and which other builds it includes."""

from collections.abc import Callable
from typing import Any

from boundary.manifests.gradle import files as gradle_files
from boundary.manifests.gradle.calls import Call
from boundary.manifests.gradle.files import Logic
from boundary.manifests.gradle.interpreter import Closure, Scope
from boundary.manifests.gradle.model import MAY_HIDE, Build, Part, Project
from boundary.manifests.gradle.scripts import Scripts
from boundary.manifests.gradle.values import MISSING, UNKNOWN, File, Maybe, Mention, flat
from boundary.manifests.sources import Sources
from boundary.problems import Problem
from boundary.tree import join, resolve

_SETTINGS = Part("settings")
_STEPS = 1_000_000
_HOOKS = ("beforeProject", "afterProject", "allprojects")


def script_of(project: Project, exists: Callable[[str], bool]) -> str | None:
    if project.directory is None:
        return None
    names = [project.script] if project.script else ["build.gradle", "build.gradle.kts"]
    return next((file for name in names if (file := resolve(project.directory, name)) and exists(file)), None)


class Settings(Scripts):
    """An `include` under a condition that cannot be decided counts: the project is there on some machine."""

    def __init__(self, sources: Sources, build: Build, logic: Callable[[], Logic]) -> None:
        super().__init__(sources, build, logic, _STEPS)
        self._base = File.at(build.directory)
        self._properties = dict(gradle_files.properties(sources, join(build.directory, "gradle.properties")))
        self._anyone = Project("", None, is_known=False)
        self._reached: set[tuple[str, int]] = set()
        #: What is included on every machine: a project, or a build's directory, with the file and line.
        self._certain: list[tuple[Project | str, str, int]] = []

    def read(self, file: str) -> None:
        self.guarded(_SETTINGS, file, lambda: self.run_file(_SETTINGS, file))
        if not self.build.gaps:
            self._warn_of_missing()  # only now, since a later line may move a project

    def _warn_of_missing(self) -> None:
        output = join(self.build.directory, "build/")  # a project without files may be put there
        for included, script, line in self._certain:
            path = included if isinstance(included, str) else included.directory
            if not path or path.startswith(output) or "node_modules/" in path:
                continue
            if self.sources.tree.lacks(path):
                self.sources.warn_of_missing(path, script, line)

    def unreached(self, file: str) -> Problem | None:
        """The first `include` of the file that was not followed, as in a function that a plugin calls."""
        body = gradle_files.script(self.sources, file)
        nodes = [] if isinstance(body, Problem) else [body]
        for node in nodes:  # grows
            nodes += node.items
        lines = {node.line for node in nodes if node.kind == "call" and node.text == "include"}
        line = min((line for line in lines if (file, line) not in self._reached), default=None)
        return Problem(file, line, f"what this includes is computed{MAY_HIDE}") if line else None

    def report(self, target: Any, gap: Problem, unread: bool = False) -> None:
        self.build.gaps.append(gap)

    def library(self, name: str) -> Any:
        return super().library(name) if self.build.plugins_only and self.shared else MISSING

    def use_plugin(self, target: Any, name: str, file: str, line: int) -> None:
        if self.build.plugins_only and name in self.logic().plugins:
            shared, self.shared = self.shared, True
            self.run_plugin(target, name)
            self.shared = shared

    def member(self, owner: Any, name: str, scope: Scope, line: int) -> Any:
        if isinstance(owner, Mention):
            return self._of_project(owner.project, name, scope, line)
        if not isinstance(owner, Part) or owner.name not in ("settings", "gradle"):
            return MISSING
        if name in ("gradle", "lifecycle"):
            return Part("gradle")
        if name in ("settings", "ext", "extra"):
            return _SETTINGS
        if name in ("rootDir", "settingsDir"):
            return self._base
        if name == "rootProject" and owner == _SETTINGS:
            return Mention(self.build.root, scope.file, line)
        return self._properties.get(name, MISSING)

    def _of_project(self, project: Project, name: str, scope: Scope, line: int) -> Any:
        if not project.is_known:
            return MISSING
        if name == "children":
            return [Mention(child, scope.file, line) for child in project.children.values()]
        if name == "parent":
            return project.parent and Mention(project.parent, scope.file, line)
        if name in ("name", "path"):
            return project.name if name == "name" else project.path
        if name in ("projectDir", "buildFile") and project.directory is not None:
            folder = File.at(project.directory)
            return folder if name == "projectDir" else folder.child(project.script or "build.gradle")
        return MISSING

    def set_member(self, owner: Any, name: str, value: Any, scope: Scope, line: int) -> bool:
        if owner == _SETTINGS:
            self._properties[name] = UNKNOWN if self.doubt else value
            return True
        if name not in ("name", "projectDir", "buildFileName"):
            return False
        if not isinstance(owner, Mention):
            if name == "name":  # much else has one
                return False
            owner = Mention(self._anyone, scope.file, line)
        project = owner.project
        value = self._base.child(value) if name == "projectDir" else value
        if name == "name" and project is self.build.root:
            project.name = value if isinstance(value, str) else project.name
        elif project is self._anyone or not isinstance(value, str | File):
            what = {"name": "name", "projectDir": "directory", "buildFileName": "build script"}[name]
            self.gap(_SETTINGS, scope.file, line, f"the {what} of a project is computed")
            self.build.moves_projects |= name != "buildFileName"
            if name == "projectDir" and project.parent:
                project.directory, project.is_known = None, False
        elif isinstance(value, File):
            project.directory = value.path
        elif name == "buildFileName":
            project.script = value
        elif project.parent:
            project.parent.children.pop(project.name, None)
            project.name, project.parent.children[value] = value, project
        return True

    def perform(self, owner: Any, call: Call) -> Any:
        if not isinstance(owner, Part):
            return MISSING
        if owner.name in ("settings", "pluginManagement"):
            return self._of_settings(owner, call)
        if owner.name == "gradle" and call.block:
            if call.name in _HOOKS:
                call.block.is_used = True
                self.build.hooks.append(call.block)
            return UNKNOWN
        if owner.name == "catalogs" and call.block:
            name = call.first if isinstance(call.first, str) else call.name
            return self.configure(call.block, Part("new catalog", name))
        if owner.name == "new catalog" and call.name == "from":
            if isinstance(call.first, File) and call.first.path:
                self.build.catalogs[owner.owner] = call.first.path
            return UNKNOWN
        if owner.name == "substitutions":
            return self._substitute(owner, call)
        return self.perform_shared(owner, call)

    def _of_settings(self, owner: Part, call: Call) -> Any:
        name, block = call.name, call.block
        if name in ("include", "includeFlat"):
            self._reached.add((call.scope.file, call.line))
            for path in flat(call.arguments):
                project = self._include(path.value if isinstance(path, Maybe) else path, call)
                if project and not self.doubt and not isinstance(path, Maybe):
                    self._certain.append((project, call.scope.file, call.line))
        elif name == "includeBuild":
            self._include_build(call, plugins_only=owner.name == "pluginManagement")
        elif name in ("project", "findProject"):
            found = self.build.root.find(call.first) if isinstance(call.first, str) else None
            mention = Mention(found or self._anyone, call.scope.file, call.line)
            if block:
                self.configure(block, mention)
            return mention
        elif name in ("file", "files"):
            return self._base.child(call.first)
        elif name == "apply":
            return self.apply(_SETTINGS, File.at(call.scope.file).child(".."), call)
        elif name == "plugins" and block:  # in pluginManagement, it only sets versions
            return self.plugins_block(_SETTINGS, block) if owner == _SETTINGS else UNKNOWN
        elif name in ("pluginManagement", "versionCatalogs") and block:
            self.configure(block, Part("catalogs" if name == "versionCatalogs" else name))
        elif isinstance(closure := self._properties.get(name), Closure):
            return self.run(closure, call.arguments)
        else:
            return MISSING
        return UNKNOWN

    def _include(self, path: Any, call: Call) -> Project | None:
        if not isinstance(path, str):
            self.gap(_SETTINGS, call.scope.file, call.line, "the projects that this includes are computed")
            return None
        project = self.build.root
        above = (project.directory or "") + ("/.." if call.name == "includeFlat" else "")
        for name in filter(None, path.split(":")):
            self.spend(10)
            above = f"{above}/{name}"
            if name not in project.children:
                project.children[name] = Project(name, File.at(above).path, project, listed=False)
            project = project.children[name]
        project.listed = True
        return project

    def _include_build(self, call: Call, plugins_only: bool) -> None:
        if not isinstance(folder := self._base.child(call.first), File):
            self.gap(_SETTINGS, call.scope.file, call.line, "the build that this includes is computed")
        elif (path := folder.path) is not None:
            if not self.doubt:
                self._certain.append((path, call.scope.file, call.line))
            if not plugins_only:
                self.build.plugins_only.discard(path)
            elif path not in self.build.included:
                self.build.plugins_only.add(path)
            rules = self.build.included.setdefault(path, {})
            if call.block:
                self.configure(call.block, Part("substitutions", rules))

    def _substitute(self, rules: Part, call: Call) -> Any:
        """`substitute(module("group:name")).using(project(":path"))`, in an included build's block."""
        if call.name in ("module", "project", "platform", "variant"):
            return call.first
        if call.name == "substitute":
            return rules._replace(detail=call.first)
        if call.name not in ("using", "with"):
            return MISSING
        if isinstance(rules.detail, str) and isinstance(call.first, str):
            rules.owner[":".join(rules.detail.split(":")[:2])] = call.first
        else:
            self.gap(_SETTINGS, call.scope.file, call.line, "this substitution is computed")
        return UNKNOWN
