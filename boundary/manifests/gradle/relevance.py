"""Which statements may bear on dependencies. Most of a plugin does not, and is passed over."""

from collections.abc import Callable
from typing import Any

from boundary.manifests.gradle.expressions import Node
from boundary.manifests.gradle.interpreter import Closure, Scope
from boundary.manifests.gradle.values import Mention, Unknown

_WORDS = frozenset(
    {
        *(
            "dependencies",
            "getDependencies",
            "dependencySubstitution",
            "project()",
            "findProject",
            "projects",
        ),
        *(
            "apply",
            "plugins()",
            "group",
            "setGroup",
            "ext",
            "extra",
            "implementationClass",
            "targetProjectPath",
        ),
    }
)


class Relevance:
    def __init__(self, declared: Callable[[str], Any]) -> None:
        """`declared` gives what a name means outside the statement's own file."""
        self._declared = declared
        self._answers: dict[int, bool] = {}

    def matters(self, node: Node, scope: Scope) -> bool:
        if id(node) not in self._answers:
            self._answers[id(node)] = True  # for a function that calls itself
            self._answers[id(node)] = self._examine(node, scope)
        return self._answers[id(node)]

    def _examine(self, node: Node, scope: Scope) -> bool:
        nodes, used, assigned = [node], set(), set()
        for part in nodes:  # grows
            nodes += part.items
            if part.kind == "text" and part.text.startswith(":"):  # the path of a project or a task
                return True
            if part.kind in ("name", "get", "call"):
                used |= {part.text, f"{part.text}()"} if part.kind == "call" else {part.text}
            elif part.kind == "assign":
                assigned.add(part.items[0].text)
        if not _WORDS.isdisjoint(used):
            return True
        for holder in scope.chain():
            for name in used.intersection(holder.names):
                if name in assigned or self._holds_anything(name, holder.names[name]):
                    return True
        return any(self._holds_anything(name, self._declared(name)) for name in sorted(used))

    def _holds_anything(self, name: str, value: Any) -> bool:
        if name.endswith("()") and isinstance(value, list):
            return any(self.matters(function.node, function.scope) for function in value)
        if isinstance(value, Closure) and value.node.kind == "class":
            return self.matters(value.node, value.scope)
        if isinstance(value, Mention):
            return value.is_named or value.is_accessor
        return (
            bool(value.origins)
            if isinstance(value, Unknown)
            else isinstance(value, list | dict | Closure | Scope)
        )
