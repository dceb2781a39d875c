"""Follows a Gradle script as far as its values are certain. It touches nothing, and it always ends.

Where a condition cannot be decided, both branches are followed "in doubt", and what they assign is unknown.
Subclasses say what Gradle's own objects do.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from boundary.manifests.gradle.expressions import NOTHING, Node
from boundary.manifests.gradle.values import (
    MISSING,
    UNKNOWN,
    Maybe,
    Unknown,
    bounded,
    joined,
    made_from,
    method,
    operate,
    perhaps,
    truth,
)
from boundary.tree import Tree

_CONSTANTS = {"true": True, "false": False, "null": None}


class TooMuchWork(Exception):
    """The scripts have used up their steps."""


class Leave(Exception):
    """A `return`, `continue`, `break` or `throw`."""

    def __init__(self, word: str, value: Any) -> None:
        self.word, self.value = word, value


@dataclass(eq=False, slots=True)
class Scope:
    file: str
    #: The objects whose members need no prefix, innermost last.
    receivers: tuple[Any, ...]
    outer: "Scope | None" = None
    #: The doubt in which it was entered.
    doubt: int = 0
    #: Variables, and under 'name()' the list of the functions of that name.
    names: dict[str, Any] = field(default_factory=dict)

    def chain(self) -> Iterator["Scope"]:
        """The scopes in which a name is looked for."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer
        for receiver in reversed(self.receivers):
            if isinstance(receiver, Scope):  # an instance of one of the script's classes
                yield receiver


@dataclass(eq=False, slots=True)
class Closure:
    """A lambda, a function or a class, with the scope that it was written in."""

    node: Node
    scope: Scope
    #: Whether it has been run, or kept to be run later.
    is_used: bool = False


class Interpreter:
    def __init__(self, tree: Tree, steps: int) -> None:
        self.tree = tree
        self.steps = steps
        #: How many undecided conditions lie around the current statement.
        self.doubt = 0
        #: Whether the current statement is one of a loop or a plugin, and so serves several projects.
        self.shared = False
        #: How the current function may have been left already.
        self.exits: list[Leave] = []
        self._rules: dict[str, Callable[[Node, Scope], Any]] = {
            name.removeprefix("_on_"): getattr(self, name) for name in dir(self) if name.startswith("_on_")
        }

    def member(self, owner: Any, name: str, scope: Scope, line: int) -> Any:
        """A property of one of Gradle's objects, or MISSING."""
        raise NotImplementedError

    def set_member(self, owner: Any, name: str, value: Any, scope: Scope, line: int) -> bool:
        """Sets a property, and says whether the object took it."""
        raise NotImplementedError

    def undeclared(self, name: str, scope: Scope, line: int) -> Any:
        """The value of a name that neither the script nor its receivers have."""
        raise NotImplementedError

    def instance(self, closure: Closure) -> Scope:
        """The members of a class that is used by its name alone."""
        raise NotImplementedError

    def matters(self, node: Node, scope: Scope) -> bool:
        """Whether a statement or a block is worth following for more than its value."""
        return True

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise TooMuchWork

    def value(self, node: Node, scope: Scope) -> Any:
        self.steps -= 1
        if self.steps < 0:
            raise TooMuchWork
        return self._rules[node.kind](node, scope)

    def values(self, nodes: Sequence[Node], scope: Scope) -> list[Any]:
        found: list[Any] = []
        for node in nodes:
            value = self.value(node, scope)
            spread = node.kind == "unary" and node.text == "*" and isinstance(value, list)
            found += value if spread else [value]
        return found

    def get(self, owner: Any, name: str, scope: Scope, line: int) -> Any:
        if name in ("class", "java") and isinstance(owner, Closure | str):
            return owner
        if isinstance(owner, Closure) and owner.node.kind == "class":
            owner = self.instance(owner)
        if isinstance(owner, Scope):
            return owner.names.get(name, UNKNOWN)
        if isinstance(owner, Unknown):
            return owner if owner.origins else UNKNOWN
        if isinstance(owner, list):
            self.spend(len(owner))
        found = self.member(owner, name, scope, line)
        if found is MISSING:
            found = method(owner, name, [], self.tree)
        return made_from([owner]) if found is MISSING else found

    def unpack(self, parameters: Sequence[Node], value: Any, scope: Scope) -> None:
        for at, parameter in enumerate(parameters):
            found = method(value, "get", [at], self.tree)
            scope.names[parameter.text] = made_from([value], sure=False) if found is MISSING else found

    def append(self, items: list[Any], added: list[Any]) -> None:
        self.spend(len(added))
        items += list(map(perhaps, added)) if self.doubt else added

    def _on_nothing(self, node: Node, scope: Scope) -> Any:
        return UNKNOWN

    def _on_unknown(self, node: Node, scope: Scope) -> Any:
        return made_from(self.values(node.items, scope))

    _on_named = _on_unknown

    def _on_text(self, node: Node, scope: Scope) -> Any:
        return node.text

    def _on_number(self, node: Node, scope: Scope) -> Any:
        return int(node.text) if node.text.isdecimal() and len(node.text) < 10 else UNKNOWN

    def _on_string(self, node: Node, scope: Scope) -> Any:
        return node.items[0].text if len(node.items) == 1 else joined(self.values(node.items, scope))

    def _on_list(self, node: Node, scope: Scope) -> Any:
        return bounded(self.values(node.items, scope))

    def _on_map(self, node: Node, scope: Scope) -> Any:
        pairs = [self.values(item.items, scope) for item in node.items]
        if all(len(pair) == 2 and isinstance(pair[0], str) for pair in pairs):
            return {pair[0]: pair[1] for pair in pairs}
        return made_from(pairs, sure=False)

    def _on_lambda(self, node: Node, scope: Scope) -> Any:
        return Closure(node, scope)

    def _on_class(self, node: Node, scope: Scope) -> Any:
        scope.names[node.text] = Closure(node, scope)

    def _on_function(self, node: Node, scope: Scope) -> Any:
        if node.items[1] is not NOTHING:
            scope.names.setdefault(f"{node.text}()", []).insert(0, Closure(node, scope))

    def _on_block(self, node: Node, scope: Scope) -> Any:
        result = UNKNOWN
        for item in node.items:
            if item.kind != "call" or item is node.items[-1] or self.matters(item, scope):
                result = self.value(item, scope)
        return result

    def _on_leave(self, node: Node, scope: Scope) -> Any:
        raise Leave(node.text, self.value(node.items[0], scope))

    def _on_name(self, node: Node, scope: Scope) -> Any:
        name = node.text
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name in ("this", "delegate"):
            is_script = name == "this" and scope.file.endswith(".gradle")
            return scope.receivers[0 if is_script else -1] if scope.receivers else UNKNOWN
        for holder in scope.chain():
            if name in holder.names:
                return holder.names[name]
        for receiver in reversed(scope.receivers):
            if (found := self.member(receiver, name, scope, node.line)) is not MISSING:
                return found
        return self.undeclared(name, scope, node.line)

    def _on_get(self, node: Node, scope: Scope) -> Any:
        return self.get(self.value(node.items[0], scope), node.text, scope, node.line)

    def _on_index(self, node: Node, scope: Scope) -> Any:
        owner, *keys = self.values(node.items, scope) or [UNKNOWN]
        if len(keys) == 1 and isinstance(keys[0], str):
            return self.get(owner, keys[0], scope, node.line)
        found = method(owner, "get", keys, self.tree) if isinstance(owner, list | dict) else MISSING
        return made_from([owner], sure=False) if found is MISSING else found

    def _on_variable(self, node: Node, scope: Scope) -> Any:
        target, value = node.items[0], self.value(node.items[1], scope)
        if target.kind == "parameters":
            self.unpack(target.items, value, scope)
        else:
            scope.names[target.text] = value

    def _on_delegate(self, node: Node, scope: Scope) -> Any:
        """Kotlin's `val name by source`."""
        source = node.items[0]
        if source.kind == "call" and source.text in ("extra", "lazy") and len(source.items) == 2:
            given = source.items[1]
            value = self.value(given.items[1] if given.kind == "lambda" else given, scope)
            if source.text == "extra" and scope.receivers:
                self.set_member(scope.receivers[-1], node.text, value, scope, node.line)
        else:
            value = self.get(self.value(source, scope), node.text, scope, node.line)
        scope.names[node.text] = value

    def _on_assign(self, node: Node, scope: Scope) -> Any:
        target, value = node.items[0], self.value(node.items[1], scope)
        if node.text != "=":
            value = operate(node.text[0], self.value(target, scope), value)
            self.spend(len(value) // 20 if isinstance(value, list) else 0)
        if target.kind == "name":
            self._assign_name(target, value, scope)
        elif target.kind in ("get", "index"):
            owner = self.value(target.items[0], scope)
            name = target.text if target.kind == "get" else self.value(target.items[-1], scope)
            if isinstance(owner, dict):
                sure = isinstance(name, str) and not self.doubt
                owner[name if isinstance(name, str) else UNKNOWN] = (
                    value if sure else made_from([value], False)
                )
            elif isinstance(name, str):
                self.set_member(owner, name, value, scope, node.line)
        return value

    def _assign_name(self, target: Node, value: Any, scope: Scope) -> None:
        name = target.text
        holder = next((holder for holder in scope.chain() if name in holder.names), None)
        if holder:
            unsure = self.doubt > holder.doubt
            holder.names[name] = _either(holder.names[name], value) if unsure else value
        elif not any(self.set_member(r, name, value, scope, target.line) for r in reversed(scope.receivers)):
            scope.names[name] = value

    def _on_unary(self, node: Node, scope: Scope) -> Any:
        value = self.value(node.items[0], scope)
        if node.text == "!":
            return UNKNOWN if (known := truth(value)) is None else not known
        if node.text == "-":
            return -value if isinstance(value, int) else UNKNOWN
        return value if node.text == "*" else UNKNOWN

    def _on_binary(self, node: Node, scope: Scope) -> Any:
        operator, left = node.text, self.value(node.items[0], scope)
        known = truth(left)
        if operator in ("&&", "||", "?:"):
            if known is (operator != "&&"):
                return left
            if known is not None:
                return self.value(node.items[1], scope)
            right = self._in_doubt(node.items[1:], scope)[0]
            if operator != "?:" and truth(right) is (operator == "||"):
                return operator == "||"
            return made_from([left, right], sure=False)
        right = self.value(node.items[1], scope)
        if operator == "<<" and isinstance(left, list):
            self.append(left, [right])
            return left
        if operator in ("+", "-") and type(left) is int and type(right) is int:
            return left + right if operator == "+" else left - right
        self.spend(sum(len(side) for side in (left, right) if isinstance(side, list)) // 4)
        return operate(operator, left, right)

    def _on_if(self, node: Node, scope: Scope) -> Any:
        known = truth(self.value(node.items[0], scope))
        if known is None:
            return _either(*self._in_doubt(node.items[1:], scope))
        return self.value(
            node.items[1 if known else 2], Scope(scope.file, scope.receivers, scope, self.doubt)
        )

    def _on_perhaps(self, node: Node, scope: Scope) -> Any:
        """A `switch`, a `while` or a `catch`, of which any statement may be run."""
        body = node.items[0]
        self._in_doubt(body.items if body.kind == "block" else [body], scope, breaks=True)
        return UNKNOWN

    def _in_doubt(self, branches: Sequence[Node], scope: Scope, breaks: bool = False) -> list[Any]:
        doubt, results, earlier = self.doubt, [], len(self.exits)
        for branch in branches:
            self.doubt = doubt + 1
            try:
                results.append(self.value(branch, Scope(scope.file, scope.receivers, scope, self.doubt)))
            except Leave as leave:
                results.append(UNKNOWN)
                if leave.word != "throw" and not (breaks and leave.word == "break"):
                    self.exits.append(leave)
        # If a branch may have left the function, the rest of that is in doubt too.
        self.doubt = doubt + (len(self.exits) > earlier)
        return results


def _either(first: Any, second: Any) -> Any:
    if isinstance(first, list) and isinstance(second, list):
        kept = {id(item) for item in first} & {id(item) for item in second}
        items = {id(item): item for item in (*first, *second)}
        return bounded([v if key in kept or isinstance(v, Maybe) else Maybe(v) for key, v in items.items()])
    return first if operate("==", first, second) is True else made_from([first, second], sure=False)
