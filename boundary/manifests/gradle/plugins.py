"""The plugins that a project applies, and those that it makes."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from boundary.manifests.gradle.calls import Call
from boundary.manifests.gradle.dependencies import Dependencies
from boundary.manifests.gradle.interpreter import Closure, Scope
from boundary.manifests.gradle.model import Part, Project
from boundary.manifests.gradle.values import HOLE, MISSING, UNKNOWN, Mention

_BRING_JAVA = ("java-library", "application", "groovy", "scala", "war", "java-gradle-plugin", "kotlin-dsl")
_PLUGIN_CLASSES = {"JavaPlugin": "java", "JavaBasePlugin": "java-base", "JavaLibraryPlugin": "java-library"}


def _plugin_id(name: str) -> str:
    return "org.jetbrains.kotlin.jvm" if name == "kotlin" else name.removeprefix("org.gradle.")


class Plugins(Dependencies):
    #: Whether to follow the sources of the build's own plugins even if they name no project.
    every_plugin: bool
    #: The work that waits until all the scripts have run.
    later: list[tuple[Mention, Callable[[], Any]]]

    def use_plugin(self, target: Any, name: str, file: str, line: int) -> None:
        name, logic = _plugin_id(name), self.logic()
        plugin, project = logic.plugins.get(name), target.project
        followed = plugin is not None and (self.every_plugin or logic.names_projects)
        project.plugins[name] = not self.doubt
        if not followed and (plugin or not re.fullmatch(r"[a-z-]+", name) or name.startswith("kotlin")):
            project.has_unread_plugins = True
        if plugin and "buildSrc" not in str(plugin.project.directory).split("/"):
            self.depend(target, Mention(plugin.project, file, line), "build", file, line)
        if followed:
            self.run_plugin(target, name)
        elif not plugin and (HOLE in name or (logic.unnamed and "." in name)) and logic.names_projects:
            message = "an id is computed, and this may be one of the build's own plugins"
            self.gap(target, file, line, message, unread=True)

    def undeclared(self, name: str, scope: Scope, line: int) -> Any:
        return _PLUGIN_CLASSES.get(name) or super().undeclared(name, scope, line)

    def _has_plugin(self, project: Project, name: Any) -> Any:
        if not isinstance(name, str):
            return UNKNOWN
        name = _plugin_id(name)
        names = (name, "java", *_BRING_JAVA) if name in ("java", "java-base") else (name,)
        answers = [project.plugins[name] for name in names if name in project.plugins]
        return True if any(answers) else UNKNOWN if answers or project.has_unread_plugins else False

    def register(self, name: str, value: Any, scope: Scope) -> None:
        """A block of `gradlePlugin` sets a plugin's id and its class, in either order."""
        scope.names[f"#{name}"] = self.looked_up(value)
        owner = self.subject(scope)
        written = scope.names.get("#implementationClass")
        if "#id" in scope.names and isinstance(written, str):
            plugin = scope.names["#id"]
            owner.project.plugins["java-gradle-plugin"] = True
            self.build.plugin_classes.append(
                (plugin if isinstance(plugin, str) else None, written, owner.project)
            )

    def defer(self, target: Mention, block: Closure, work: Callable[[], Any]) -> None:
        """Leaves work until all the scripts have run, in the doubt of this moment."""
        state, block.is_used = (self.doubt, self.shared), True

        def resume() -> None:
            self.doubt, self.shared = state
            work()

        if self.matters(block.node, block.scope):
            self.later.append((target, resume))

    def _when_applied(self, project: Project, name: Any, block: Closure) -> None:
        if (applied := self._has_plugin(project, name)) is not False and project.plugins:
            self.run(block, [UNKNOWN], doubt=applied is not True)

    def of_plugins(self, part: Part, call: Call) -> Any:
        """A method of a project's `plugins` or `pluginManager`."""
        name, block = call.name, call.block
        if name == "apply":
            call.arguments = [self.looked_up(argument) for argument in call.arguments]
            return self.apply(part.owner, None, call)
        if name == "hasPlugin":
            return self._has_plugin(part.owner.project, call.first)
        if block and name in ("withId", "withPlugin", "withType"):
            self.defer(part.owner, block, partial(self._when_applied, part.owner.project, call.first, block))
            return UNKNOWN
        return MISSING
