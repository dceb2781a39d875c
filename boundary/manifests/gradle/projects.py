"""build.gradle: Gradle's `Project`, as far as it bears on which project depends on which."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from boundary.manifests.gradle import files as gradle_files
from boundary.manifests.gradle.calls import Call
from boundary.manifests.gradle.expressions import Node
from boundary.manifests.gradle.files import Logic
from boundary.manifests.gradle.interpreter import Closure, Scope
from boundary.manifests.gradle.model import Build, Part, Project
from boundary.manifests.gradle.plugins import Plugins
from boundary.manifests.gradle.relevance import Relevance
from boundary.manifests.gradle.settings import script_of
from boundary.manifests.gradle.values import (
    MISSING,
    UNKNOWN,
    File,
    Maybe,
    Mention,
    Unknown,
    flat,
    made_from,
    perhaps,
)
from boundary.manifests.protocol import Reference
from boundary.manifests.sources import Sources
from boundary.tree import join

_STEPS_FOR_A_PROJECT = 5000
#: The members through which one project gets at what another builds.
_OUTPUT = re.compile(r"sourceSets|configurations|tasks|components|jar|war|\w+Jar")
#: These may hold it too, but of the root they are mostly asked for shared settings.
_WAYS_TO_OUTPUT = ("layout", "buildDir", "the", "extensions")
_HARMLESS = ("evaluationDependsOn", "println", "contains", "equals", "minus", "plus", "to", "exclude")
_CATALOG_STEPS = ("get", "asProvider", "pluginId", "orElseThrow")


def _accessor(name: str) -> str:
    first, *rest = re.split(r"[-_.]+", name)
    return first[:1].lower() + first[1:] + "".join(word[:1].upper() + word[1:] for word in rest)


class Projects(Plugins):
    """Follows the build scripts of all the projects of a build, since any may configure another."""

    def __init__(
        self, sources: Sources, build: Build, logic: Callable[[], Logic], every_plugin: bool
    ) -> None:
        super().__init__(sources, build, logic, _STEPS_FOR_A_PROJECT * (len(build.projects()) + 100))
        self.anyone = Project("", None, is_known=False)
        self.every_plugin = every_plugin
        self._relevance = Relevance(self._outside)
        self._catalogs: dict[str, dict[str, Any]] = {}
        self._accessors: dict[Project, dict[str, Project]] = {}
        self.later = []

    def read(self) -> None:
        projects = self.build.projects()
        for project in projects:
            if project.directory is not None:
                own = join(project.directory, "gradle.properties")
                project.properties |= gradle_files.properties(self.sources, own)
                if "group" in self.build.root.properties:  # unlike one that a script sets, all inherit it
                    project.properties.setdefault("group", self.build.root.properties["group"])
        for project in projects:
            file = script_of(project, self.tree.__contains__)
            for hook in self.build.hooks:
                target = Mention(project, hook.scope.file, 1)
                self.guarded(target, hook.scope.file, partial(self.configure, hook, target, shared=True))
            if file:
                target = Mention(project, file, 1)
                self.guarded(target, file, partial(self.run_file, target, file))
        for target, work in self.later:  # grows
            self.guarded(target, target.file, work)

    def matters(self, node: Node, scope: Scope) -> bool:
        in_part = any(isinstance(receiver, Part) for receiver in scope.receivers)
        return in_part or self._relevance.matters(node, scope)

    def _outside(self, name: str) -> Any:
        found = self._property(self.target.project, name)
        return self.library(name) if found is MISSING else found

    def _on_function(self, node: Node, scope: Scope) -> Any:
        super()._on_function(node, scope)
        if scope.file == self.target.file and scope.file.endswith(".gradle"):  # the projects below inherit it
            self.target.project.properties[node.text] = Closure(node, scope)

    def member(self, owner: Any, name: str, scope: Scope, line: int) -> Any:
        if isinstance(owner, Mention):
            return self._project_member(owner, name, scope, line)
        if not isinstance(owner, Part):
            return MISSING
        if owner.name == "catalog":
            return owner if name in _CATALOG_STEPS else owner._replace(detail=(*owner.detail, name))
        if owner.name == "buildscript" and name == "sourceFile":
            return File.at(scope.file)
        if owner.name == "ext":
            return self._property(owner.owner.project, name)
        if (
            owner.name == "requests"
            and name[:1].islower()
            and self.member(owner.owner, name, scope, line) is MISSING
        ):
            owner.detail.append((name, line))  # Kotlin's accessor for a plugin, such as `java`
            return owner
        return owner.owner if owner.name == "dependencies" and name == "project" else MISSING

    def _property(self, project: Project, name: str) -> Any:
        for holder in project.lineage():
            if name in holder.properties:
                return holder.properties[name]
        return self.build.root.properties.get(name, MISSING)

    def _project_member(self, owner: Mention, name: str, scope: Scope, line: int) -> Any:
        project, build = owner.project, self.build
        if owner.is_accessor:
            if project not in self._accessors:
                self._accessors[project] = {_accessor(n): child for n, child in project.children.items()}
            if child := self._accessors[project].get(name):
                return Mention(child, scope.file, line, is_accessor=True)
            if name == "dependencyProject" or (project is build.root and name == _accessor(project.name)):
                return Mention(project, scope.file, line)
            if name not in ("path", "name", "group", "version"):
                return Mention(self.anyone, scope.file, line, is_accessor=True)
        if name == "project":
            return owner
        if name in ("dependencies", "plugins", "pluginManager", "ext", "extra", "buildscript"):
            return Part({"pluginManager": "plugins", "extra": "ext"}.get(name, name), owner, "")
        if name in ("rootProject", "projects"):
            own = self._property(project, name)
            return (
                Mention(build.root, scope.file, line, is_accessor=name == "projects")
                if own is MISSING
                else own
            )
        if name == "rootDir":
            return File.at(build.directory)
        if name in build.catalogs:
            if name not in self._catalogs:
                self._catalogs[name] = gradle_files.catalog(self.sources, build.catalogs[name])
            if self._catalogs[name]:
                return Part("catalog", self._catalogs[name], ())
        if name in ("subprojects", "allprojects"):
            family = project.family()[name == "subprojects" :] if project.is_known else [self.anyone]
            family += build.adopted if project is build.root else []
            self.spend(len(family) // 4)
            return [Mention(member, scope.file, line) for member in family]
        if name == "layout" and not owner.is_named and project.directory is not None:
            return {
                "projectDirectory": File.at(project.directory),
                "settingsDirectory": File.at(build.directory),
            }
        if _OUTPUT.fullmatch(name) or (owner.is_named and name in _WAYS_TO_OUTPUT):
            return self._reach(owner, scope, line)
        return self._facts(project, name, scope, line) if project.is_known else MISSING

    def _facts(self, project: Project, name: str, scope: Scope, line: int) -> Any:
        if name in ("name", "path"):
            if project.parent is None and project is not self.build.root:
                return UNKNOWN
            return project.name if name == "name" else project.path
        if name == "parent":
            return project.parent and Mention(project.parent, scope.file, line)
        if name == "childProjects":
            return {key: Mention(child, scope.file, line) for key, child in project.children.items()}
        if name in ("projectDir", "buildFile") and project.directory is not None:
            script = script_of(project, self.tree.__contains__) or join(project.directory, "build.gradle")
            return File.at(project.directory if name == "projectDir" else script)
        return self._property(project, name)

    def _reach(self, used: Mention, scope: Scope, line: int) -> Any:
        """What another project builds. That is a dependency only once it is handed to a configuration."""
        user = self.subject(scope)
        if user.project is used.project or not (used.is_named or used.is_accessor):
            return UNKNOWN if user.project is used.project else Unknown((perhaps(used),))
        if used.project.directory:
            user.project.reaches.append(Reference(used.project.directory, "build", scope.file, line))
        return Unknown((used,))

    def set_member(self, owner: Any, name: str, value: Any, scope: Scope, line: int) -> bool:
        if name in ("id", "implementationClass"):
            self.register(name, value, scope)
            return True
        if isinstance(owner, Mention) and name == "targetProjectPath":  # the app that an Android test drives
            self.depend(owner, self._find(owner, value, scope, line), "dev", scope.file, line)
        is_extra = isinstance(owner, Part) and owner.name == "ext"
        owner = owner.owner if is_extra else owner
        if name == "group" and not is_extra and any(self.blocks[-1:]):
            return True  # that of a task
        if isinstance(owner, Mention) and (is_extra or name == "group" or name in owner.project.properties):
            old = owner.project.properties.get(name)
            owner.project.properties[name] = made_from([old, value], sure=False) if self.doubt else value
            return True
        return False

    def _find(self, owner: Mention, path: Any, scope: Scope, line: int) -> Mention:
        start = self.build.root if isinstance(path, str) and path.startswith(":") else owner.project
        found = start.find(path) if isinstance(path, str) else None
        return Mention(found or self.anyone, scope.file, line, is_named=True)

    def perform(self, owner: Any, call: Call) -> Any:
        if isinstance(owner, Part) and owner.name == "buildscript":
            owner = owner.owner
        if isinstance(owner, Part):
            return self._of_part(owner, call)
        result = MISSING
        if isinstance(owner, Mention):
            result = self.of_project(owner, call)
        elif (
            call.name in ("named", "find")
            and isinstance(call.first, str)
            and call.first in self.build.catalogs
        ):
            result = self.member(self.subject(call.scope), call.first, call.scope, call.line)
        elif call.name == "dependencies" and isinstance(owner, Unknown) and owner.origins:
            result = self.of_project(Mention(self.anyone, call.scope.file, call.line), call)
        elif call.name in ("dependencies", "dependencySubstitution", "dependsOn"):
            result = self.of_project(self.subject(call.scope), call)
        if result is MISSING and call.name not in _HARMLESS:  # some plugin is handed a project
            for used in flat([call.arguments, *call.named.values()]):
                if isinstance(used, Mention) and (used.is_named or used.is_accessor):
                    self._reach(used, call.scope, call.line)
        return result

    def _of_part(self, part: Part, call: Call) -> Any:
        name = call.name
        if part.name == "dependencies":
            return self.of_dependencies(part, call)
        if part.name == "substitutions":
            return self.of_substitutions(part, call)
        if (
            part.name == "catalog"
            and name in ("findLibrary", "findBundle", "findPlugin")
            and isinstance(call.first, str)
        ):
            prefix = {"findLibrary": "", "findBundle": "bundles.", "findPlugin": "plugins."}[name]
            return part._replace(detail=tuple(re.split(r"[-_.]", f"{prefix}{call.first}")))
        if part.name == "catalog" and name in (*_CATALOG_STEPS, "getPluginId"):
            return part
        if part.name == "ext" and name in ("set", "get") and isinstance(call.first, str):
            if name == "set":
                return self.set_member(part, call.first, call.arguments[-1], call.scope, call.line)
            return self.get(part, call.first, call.scope, call.line)
        if part.name == "plugins":
            return self.of_plugins(part, call)
        return self.perform_shared(part, call)

    def of_project(self, owner: Mention, call: Call) -> Any:
        name, block, project = call.name, call.block, owner.project
        folder = UNKNOWN if project.directory is None else File.at(project.directory)
        if name in ("project", "findProject"):
            path = call.named.get("path", call.first if call.arguments else "")
            found = self._find(
                owner, path.get("path") if isinstance(path, dict) else path, call.scope, call.line
            )
            if name == "findProject" and found.project is self.anyone and isinstance(call.first, str):
                return found if self.build.gaps else None
            if block:  # it is meant for this one project, wherever it is written
                shared, self.shared = self.shared, False
                try:
                    self.configure(block, found)
                finally:
                    self.shared = shared
            return found
        if name == "apply":
            return self.apply(owner, folder, call)
        if name in ("file", "relativePath") or (name == "files" and isinstance(call.first, str)):
            return folder.child(call.first) if isinstance(folder, File) else UNKNOWN
        if name in ("property", "findProperty") and isinstance(call.first, str):
            return UNKNOWN if (value := self._property(project, call.first)) is MISSING else value
        if (
            name in ("group", "id", "implementationClass", "targetProjectPath")
            and call.arguments
            and not block
        ):
            return self.set_member(owner, name, call.first, call.scope, call.line)
        if isinstance(closure := self._property(project, name), Closure):
            return self.run(closure, [call.named, *call.arguments] if call.named else call.arguments)
        if name == "dependsOn":
            self._depends_on_tasks(owner, call)
        elif block:
            return self._project_block(owner, call, block)
        return MISSING

    def _depends_on_tasks(self, owner: Mention, call: Call) -> None:
        for task in flat(call.arguments):
            used = owner.project.find(task.rpartition(":")[0]) if isinstance(task, str) else None
            if used and used.directory and used is not owner.project and owner.project.parent:
                owner.project.reaches.append(Reference(used.directory, "build", call.scope.file, call.line))

    def _project_block(self, owner: Mention, call: Call, block: Closure) -> Any:
        name = call.name
        if name in ("subprojects", "allprojects", "configure"):
            chosen = call.first if name == "configure" else self.member(owner, name, call.scope, call.line)
            if not made_from([chosen]).origins and not isinstance(chosen, list):
                return MISSING if len(call.arguments) < 2 else self._configure_unknown(call, block)
            for item in list(flat(chosen)):
                for origin in made_from([item], sure=isinstance(item, Mention)).origins:
                    unsure = isinstance(origin, Maybe)
                    self.configure(block, origin.value if unsure else origin, doubt=unsure, shared=True)
        elif name == "dependencies":
            self.configure(block, Part(name, owner, " ".join(self.blocks[-2:])))
        elif name in ("ext", "dependencySubstitution"):
            self.configure(block, Part("ext" if name == "ext" else "substitutions", owner))
        elif name == "plugins" and call.scope.outer is not None and call.scope.outer.outer is None:
            self.plugins_block(owner, block)
        elif name in ("afterEvaluate", "beforeEvaluate"):
            self.defer(owner, block, partial(self.configure, block, owner))
        else:
            return MISSING
        return UNKNOWN

    def _configure_unknown(self, call: Call, block: Closure) -> Any:
        return self.configure(block, Mention(self.anyone, call.scope.file, call.line), shared=True)
