"""What a build script says of dependencies, and how sure that is."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from boundary.manifests.gradle.calls import Call
from boundary.manifests.gradle.expressions import Node
from boundary.manifests.gradle.interpreter import Scope
from boundary.manifests.gradle.model import Module, Part, Project
from boundary.manifests.gradle.scripts import Scripts
from boundary.manifests.gradle.values import (
    HOLE,
    MISSING,
    UNKNOWN,
    Maybe,
    Mention,
    Unknown,
    flat,
    joined,
    made_from,
)
from boundary.manifests.protocol import Kind, Reference
from boundary.problems import Problem

_DEV = re.compile(r"\btest|Test|\bjmh|[bB]enchmark")
_BUILD = re.compile(
    r"^(?:classpath|kapt|ksp|lint|detekt|dokka|errorprone|checkstyle|kover|jacoco)|[aA]nnotationProcessor"
    r"|[cC]ompileOnly$|[cC]ompilerPlugin"
)
#: Blocks that configure a project itself, and not one of its tasks or source sets.
_NO_HEAD = ("project", "subprojects", "allprojects", "configure", "with", "each", "forEach", "afterEvaluate")
_WRAPPERS = ("platform", "enforcedPlatform", "testFixtures", "variantOf", "create", "files", "fileTree")
#: A constraint asks for no dependency, and the others take one away or explain it.
_NO_DEPENDENCIES = ("constraints", "components", "modules", "exclude", "include", "because", "println")


def _kind(names: str) -> Kind:
    """The kind of a dependency, from its configuration's name, with that of its source set."""
    if _DEV.search(names):
        return "dev"
    configuration = names.rpartition(" ")[2]
    return (
        "build" if _BUILD.search(configuration) else "optional" if configuration == "optional" else "runtime"
    )


def _uses_undeclared_name(node: Node, scope: Scope) -> bool:
    """Whether a call's arguments use a bare `name` that is no variable of the script."""
    if node.kind == "name":
        return node.text == "name" and not any("name" in outer.names for outer in scope.chain())
    return any(_uses_undeclared_name(item, scope) for item in node.items)


class Dependencies(Scripts):
    #: Stands for whatever project a script computes.
    anyone: Project

    def _on_call(self, node: Node, scope: Scope) -> Any:
        if node.items[-1].kind != "lambda":
            result = super()._on_call(node, scope)
            # In ":$name", Gradle falls back on the project's own name. A variable that we missed is likelier.
            is_found = node.text in ("project", "findProject") and isinstance(result, Mention)
            is_itself = is_found and not self.shared and result.project is self.subject(scope).project
            if is_itself and _uses_undeclared_name(node, scope):
                return replace(result, project=self.anyone)
            return result
        head = [node, *node.items[:2], *node.items[0].items[1:2]]
        words = (part.items[0].text if part.kind == "string" else part.text for part in head)
        return self._in_block(
            "" if node.text in _NO_HEAD else " ".join(filter(None, words)), super()._on_call, node, scope
        )

    def _on_delegate(self, node: Node, scope: Scope) -> Any:
        source = node.items[0]
        if source.kind == "call" and source.text in ("getting", "creating"):  # val jvmTest by getting { }
            node = node._replace(items=(source._replace(text=node.text),))
        return super()._on_delegate(node, scope)

    def _in_block(self, head: str, rule: Callable[[Node, Scope], Any], node: Node, scope: Scope) -> Any:
        before, self.blocks = self.blocks, (*self.blocks, head)
        try:
            return rule(node, scope)
        finally:
            self.blocks = before

    def subject(self, scope: Scope) -> Mention:
        """The project that a statement configures."""
        return next(r for r in (*reversed(scope.receivers), self.target) if isinstance(r, Mention))

    def report(self, target: Any, gap: Problem, unread: bool = False) -> None:
        if isinstance(target, Mention) and target.project is not self.anyone:
            for project in target.project.family() if unread else [target.project]:
                project.gaps.append(gap)
        else:
            self.build.gaps.append(gap)

    def of_project(self, owner: Mention, call: Call) -> Any:
        raise NotImplementedError

    def depend(self, user: Mention, value: Any, kind: Kind, file: str, line: int) -> None:
        """Notes a dependency on the projects that the value was made from."""
        for origin in made_from([value]).origins:
            used = origin.value if isinstance(origin, Maybe) else origin
            if used.project is user.project and used.project is not self.anyone:
                continue
            if user.project is self.anyone:
                self.gap(user, file, line, "the projects that get this dependency are computed")
            elif not used.project.is_known:
                if not self.build.gaps:  # which say so for all
                    self.gap(
                        user, used.file, used.line, "this project is computed, or the settings do not list it"
                    )
            elif used.project.directory is None:
                continue
            elif used is not origin or (self.doubt and self.shared):
                # A project's own `if` only chooses among its variants. A shared one chooses among projects.
                user.project.doubts.append(Reference(used.project.directory, kind, file, line))
            else:
                place = (used.file, used.line) if used.file != file or used.line > line else (file, line)
                user.project.references.append(Reference(used.project.directory, kind, *place))

    def of_dependencies(self, handler: Part, call: Call) -> Any:
        """A call inside `dependencies { }`. The handler's detail is the source set that it belongs to."""
        name, given = call.name, [a for a in call.arguments if a is not call.block]
        if name in _NO_DEPENDENCIES:
            return UNKNOWN
        if name in _WRAPPERS:
            return (
                given if name != "files" and name != "fileTree" else made_from([given, *call.named.values()])
            )
        if name == "gradleApi":
            handler.owner.project.plugins[name] = True
        if (result := self.of_project(handler.owner, call)) is not MISSING:
            return result
        if name in ("add", "addProvider"):
            text, given = joined([call.first]), given[1:]
            name = text if isinstance(text, str) else text.text
        kind, file = _kind(f"{handler.detail} {name}".strip()), call.scope.file
        self.depend(handler.owner, given, kind, file, call.line)
        if "name" in call.named:
            given.append(joined([call.named.get("group"), ":", call.named["name"]]))
        for notation in flat([self.looked_up(value) for value in flat(given)]):
            text = notation.text if isinstance(notation, Unknown) else notation
            if isinstance(text, str) and ":" in text:
                coordinates = ":".join(text.split(":")[:2]).partition("@")[0]
                if self.doubt and self.shared:
                    coordinates = HOLE + coordinates
                handler.owner.project.modules.append(Module(coordinates, kind, file, call.line))
        return made_from(given) if made_from(given).origins else MISSING

    def of_substitutions(self, rules: Part, call: Call) -> Any:
        """A call inside a resolution strategy's `dependencySubstitution { }`."""
        if call.name in ("module", "platform", "variant"):
            return call.first
        if call.name == "substitute":
            return rules._replace(detail=call.first)
        if call.name not in ("using", "with"):
            return MISSING
        if isinstance(call.first, Mention):
            if isinstance(rules.detail, str) and call.first.project.is_known:
                rules.owner.project.substitutes[":".join(rules.detail.split(":")[:2])] = call.first.project
            else:
                self.gap(rules.owner, call.scope.file, call.line, "this substitution is computed")
        return UNKNOWN
