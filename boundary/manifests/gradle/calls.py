"""Calls in a Gradle script: to its own functions and classes, and to the loops of its language."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from boundary.manifests.gradle.expressions import NOTHING, Node
from boundary.manifests.gradle.interpreter import Closure, Interpreter, Leave, Scope
from boundary.manifests.gradle.values import (
    MISSING,
    UNKNOWN,
    File,
    Maybe,
    Unknown,
    bounded,
    flat,
    made_from,
    method,
    perhaps,
    truth,
)
from boundary.tree import Tree

_DEEPEST_RECURSION = 6
_LISTS = (
    "listOf",
    "setOf",
    "arrayOf",
    "mutableListOf",
    "mutableSetOf",
    "arrayListOf",
    "sequenceOf",
    "asList",
)
#: A plugin may declare these for a type of its own, and we do not know types.
_GRADLES_OWN = ("dependencies", "project", "plugins", "include", "api", "implementation", "add")
_FILTERS = ("filter", "findAll", "grep", "matching", "filterNot")
_MAPS = ("map", "collect", "flatMap", "collectMany", "mapNotNull")
_LOOPS = frozenset({"each", "forEach", "onEach", "any", "all", "every", "find", *_FILTERS, *_MAPS})


@dataclass(slots=True)
class Call:
    name: str
    arguments: list[Any]
    named: dict[str, Any]
    scope: Scope
    line: int
    #: The closure that ends it, which is also the last of its arguments.
    block: Closure | None = None

    @property
    def first(self) -> Any:
        return self.arguments[0] if self.arguments else UNKNOWN


class Caller(Interpreter):
    def __init__(self, tree: Tree, steps: int) -> None:
        super().__init__(tree, steps)
        self._active: Counter[int] = Counter()
        self._instances: dict[Closure, Scope] = {}
        self._broke = False

    def perform(self, owner: Any, call: Call) -> Any:
        """Calls a method of one of Gradle's objects, or gives MISSING."""
        raise NotImplementedError

    def library(self, name: str) -> Any:
        """What the build's plugins declare at the top of a file under that name, or MISSING."""
        return MISSING

    def undeclared(self, name: str, scope: Scope, line: int) -> Any:
        if (found := self.library(name)) is not MISSING:
            return found
        getter = Call(f"get{name[:1].upper()}{name[1:]}", [], {}, scope, line)
        return UNKNOWN if (found := self._call_declared(MISSING, getter)) is MISSING else found

    def run(
        self,
        closure: Closure,
        arguments: Sequence[Any] = (),
        receivers: tuple[Any, ...] = (),
        named: dict[str, Any] | None = None,
        doubt: bool = False,
        shared: bool = False,
    ) -> Any:
        node, outer = closure.node, closure.scope
        closure.is_used, is_loop = True, node.kind == "lambda" and node.text == "for"
        depth = self._active[id(node)]
        if depth >= _DEEPEST_RECURSION or (depth and arguments and not any(map(_is_known, arguments))):
            return UNKNOWN
        before = self.doubt, self.shared, self.exits
        self.doubt, self.shared, self.exits = self.doubt + doubt, self.shared or shared, []
        self._active[id(node)] += 1
        added = tuple(r for r in receivers if r is not UNKNOWN)
        scope = Scope(outer.file, (*outer.receivers, *added)[-12:], outer, self.doubt)
        returns: list[Leave] = []
        try:
            self._bind(node.items[0].items, arguments, named or {}, scope)
            try:
                result, broke = self.value(node.items[1], scope), False
            except Leave as leave:
                if is_loop and leave.word == "return" and not doubt and not self.exits:
                    raise
                result, broke = leave.value, leave.word == "break" and not self.exits
                returns.append(leave)
            self._broke = broke
            returns = [leave for leave in (*returns, *self.exits) if is_loop and leave.word == "return"]
            return made_from([result, *(e.value for e in self.exits)], sure=False) if self.exits else result
        finally:
            self._active[id(node)] -= 1
            self.doubt, self.shared, self.exits = before
            self.exits += returns  # a `return` in a `for` leaves the function around it
            self.doubt += bool(returns)

    def configure(self, block: Closure, target: Any, doubt: bool = False, shared: bool = False) -> Any:
        """Runs a block with the target as its receiver."""
        return self.run(block, [target], (target,), doubt=doubt, shared=shared)

    def _bind(
        self, parameters: Sequence[Node], given: Sequence[Any], named: dict[str, Any], scope: Scope
    ) -> None:
        if not parameters and given:
            scope.names["it"] = given[0]
        if len(parameters) > 1 and len(given) == 1 and isinstance(given[0], tuple):
            self.unpack(parameters, given[0][0], scope)
            return
        for at, parameter in enumerate(parameters):
            if parameter.kind == "rest":
                value: Any = list(given[at:])
            elif parameter.text in named:
                value = named[parameter.text]
            else:
                value = given[at] if at < len(given) else self.value(parameter.items[0], scope)
            scope.names[parameter.text] = value

    def instance(self, closure: Closure) -> Scope:
        if closure not in self._instances:
            self._instances[closure] = scope = Scope(closure.scope.file, (), closure.scope, self.doubt)
            self._construct(closure, [], {}, scope)
        return self._instances[closure]

    def _construct(self, closure: Closure, arguments: list[Any], named: dict[str, Any], scope: Scope) -> None:
        parameters, body, base = closure.node.items
        if self._active[id(closure.node)]:
            return
        self._active[id(closure.node)] += 1
        try:
            scope.receivers = (*closure.scope.receivers, scope)
            self._bind(parameters.items, arguments, named, scope)
            inherited = self.value(Node("name", base.line, base.text), scope) if base.text else None
            if isinstance(inherited, Closure) and inherited.node.kind == "class":
                self._construct(inherited, self.values(base.items[1:], scope), {}, scope)
            self.value(body, scope)
        finally:
            self._active[id(closure.node)] -= 1

    def _on_unary(self, node: Node, scope: Scope) -> Any:
        if node.text == "+":
            return self.call(self.value(node.items[0], scope), Call("unaryPlus", [], {}, scope, node.line))
        return super()._on_unary(node, scope)

    def _on_call(self, node: Node, scope: Scope) -> Any:
        receiver, *items = node.items
        owner = MISSING if receiver is NOTHING else self.value(receiver, scope)
        if node.text in ("doLast", "doFirst"):  # too late to change the build
            return UNKNOWN
        arguments = self.values([item for item in items if item.kind != "named"], scope)
        pairs = (self.values(item.items, scope) for item in items if item.kind == "named")
        named = {pair[0]: pair[-1] for pair in pairs if pair and isinstance(pair[0], str)}
        last = arguments[-1] if arguments else None
        block = last if isinstance(last, Closure) and last.node.kind == "lambda" else None
        return self.call(owner, Call(node.text, arguments, named, scope, node.line, block))

    def call(self, owner: Any, call: Call) -> Any:
        """Makes a call, whose owner is MISSING if none is written."""
        if (result := self._call_declared(owner, call)) is not MISSING:
            if call.block and not call.block.is_used and self.matters(call.block.node, call.scope):
                self.run(call.block, [UNKNOWN], doubt=True, shared=True)  # it may have been put aside
            return result
        if (result := self._call_language(owner, call)) is not MISSING:
            return result
        owners = (call.scope.receivers[::-1] or (UNKNOWN,)) if owner is MISSING else (owner,)
        for receiver in owners:
            if (result := self.perform(receiver, call)) is not MISSING:
                return result
        name, accessed = call.name, call.name[3:4].lower() + call.name[4:]
        if name.startswith("get") and accessed and not call.arguments:
            if owner is MISSING:
                return self.value(Node("name", call.line, accessed), call.scope)
            return self.get(owner, accessed, call.scope, call.line)
        if name.startswith("set") and accessed and len(call.arguments) == 1:
            any(self.set_member(r, accessed, call.first, call.scope, call.line) for r in owners)
        if isinstance(owner, list):
            self.spend(len(owner))
        if not call.block and (result := method(owner, name, call.arguments, self.tree)) is not MISSING:
            return result
        results = []
        for argument in call.arguments:  # a block of some plugin, or a callback
            if isinstance(argument, Closure) and argument.node.kind == "lambda":
                argument.is_used = True
                if not self.matters(argument.node, argument.scope) and not made_from([owner]).origins:
                    continue
                unsure = isinstance(owner, list) or name.startswith("each")
                given = made_from([owner], sure=False) if unsure else UNKNOWN
                results.append(self.run(argument, [given], doubt=unsure, shared=unsure))
        given = made_from([call.arguments, list(call.named.values()), results], sure=False)
        kept = (
            owner
            if isinstance(owner, Unknown)
            else made_from(owner, False)
            if isinstance(owner, list)
            else None
        )
        return made_from([kept, given])

    def _call_declared(self, owner: Any, call: Call) -> Any:
        """Calls one of the script's own functions, closures or classes."""
        if isinstance(owner, Closure):
            if owner.node.kind != "class":
                return self.run(owner, call.arguments) if call.name in ("call", "invoke") else MISSING
            owner = self.instance(owner)
        key = f"{call.name}()"
        for holder in (*([owner] if isinstance(owner, Scope) else ()), *call.scope.chain(), None):
            if holder:
                functions, variable = holder.names.get(key, ()), holder.names.get(call.name)
            elif call.name in _GRADLES_OWN:
                break
            else:
                functions, variable = self.library(key), self.library(call.name)
            if not isinstance(variable, Closure) and not isinstance(functions, list):
                continue
            for found in (variable, *(functions if isinstance(functions, list) else ())):
                if isinstance(found, Closure) and _fits(found.node, call):
                    result = self._enter(found, MISSING if holder is owner else owner, call)
                    if result is not MISSING:
                        return result
        return MISSING

    def _enter(self, closure: Closure, owner: Any, call: Call) -> Any:
        kind, kotlin = closure.node.kind, call.scope.file.endswith((".kt", ".kts"))
        extends = closure.node.items[2] is not NOTHING if kind == "function" else kind == "lambda" and kotlin
        if owner is not MISSING and not extends:
            return MISSING
        if kind == "class":
            scope = Scope(closure.scope.file, (), closure.scope, self.doubt)
            self._construct(closure, call.arguments, call.named, scope)
            return scope
        receivers = () if not extends else call.scope.receivers if owner is MISSING else (owner,)
        arguments = call.arguments if kotlin or not call.named else [call.named, *call.arguments]
        return self.run(closure, arguments, receivers, call.named if kotlin else None)

    def _call_language(self, owner: Any, call: Call) -> Any:
        name, arguments, block = call.name, call.arguments, call.block
        if block and isinstance(owner, File) and name in ("eachDir", "eachFile"):
            entries = method(owner, "listFiles", [], self.tree)
            if isinstance(entries, list):
                kept = [e for e in entries if name == "eachFile" or self.tree.has_directory(e.path)]
                return self._loop(kept, name, block)
        if block and name in _LOOPS and owner is not MISSING:
            return self._loop(owner, name, block)
        if block and name == "with" and len(arguments) == 2:
            return self.configure(block, call.first)
        if block and owner is not MISSING and name in ("apply", "run", "with", "tap", "let", "also"):
            result = self.run(block, [owner], () if name in ("let", "also") else (owner,))
            return owner if name in ("apply", "also", "tap") else result
        if isinstance(owner, list) and name in ("add", "addAll"):
            self.append(owner, arguments if name == "add" else list(flat(arguments)))
            return UNKNOWN
        if isinstance(owner, list) and name.startswith(("remove", "retain", "clear")):
            owner[:] = map(perhaps, owner)
        if isinstance(owner, dict) and name in ("put", "putAll"):
            owner[UNKNOWN] = made_from(arguments, sure=False)
        if name in _LISTS and (owner is MISSING or owner is UNKNOWN):
            return bounded(arguments)
        if name in ("mapOf", "mutableMapOf"):
            pairs = [pair for pair in arguments if isinstance(pair, list) and len(pair) == 2]
            if len(pairs) == len(arguments) and all(isinstance(key, str) for key, _ in pairs):
                return {pair[0]: pair[1] for pair in pairs}
        if name == "File" and arguments:
            base = (
                File.at("").child(call.first)
                if isinstance(call.first, str) and call.first[:1] == "/"
                else call.first
            )
            if isinstance(base, File):
                return base.child(arguments[1]) if len(arguments) > 1 else base
            # A relative file stays a text: Gradle resolves it where it is used.
            return "/".join(arguments) if all(isinstance(a, str) for a in arguments) else UNKNOWN
        return MISSING

    def _loop(self, owner: Any, name: str, block: Closure) -> Any:
        if isinstance(owner, dict):
            items: list[Any] = [[key, value] for key, value in owner.items()]
        elif isinstance(owner, list):
            items = list(owner)
        else:
            origins = owner.origins if isinstance(owner, Unknown) else ()
            block.is_used = True
            if origins or name in _MAPS or self.matters(block.node, block.scope):
                given = Unknown(tuple(map(perhaps, origins)))
                result = self.run(block, [given], doubt=True, shared=True)
                return made_from([owner, result if name in _MAPS else None], sure=False)
            return made_from([owner], sure=False)
        results: list[Any] = []
        block.is_used = True
        for item in items:
            unsure = isinstance(item, Maybe)
            value = item.value if unsure else item
            whole = (value,) if len(block.node.items[0].items) > 1 else value  # a tuple asks to be unpacked
            result = self.run(block, [whole], doubt=unsure, shared=True)
            if name in _FILTERS:
                if (kept := truth(result)) is not (name == "filterNot"):
                    results.append(perhaps(item) if kept is None else item)
            else:
                results.append(perhaps(result) if unsure else result)
            if self._broke:
                self._broke = False
                break
        if name in ("any", "all", "every"):
            answers, decisive = set(map(truth, results)), name == "any"
            return decisive if decisive in answers else UNKNOWN if None in answers else not decisive
        if name in _FILTERS or name in _MAPS:
            return bounded(list(flat(results)) if name in ("flatMap", "collectMany") else results)
        return made_from([owner], sure=False) if name == "find" else owner


def _is_known(value: Any) -> bool:
    return isinstance(value, Closure | File | Scope) or truth(value) is not None


def _fits(node: Node, call: Call) -> bool:
    """Whether a function takes as many arguments as the call has."""
    parameters, count = node.items[0].items, len(call.arguments)
    if node.kind == "class" or any(parameter.kind == "rest" for parameter in parameters):
        return True
    if node.kind == "lambda" and not parameters:
        return count <= 1
    needed = sum(parameter.items[0] is NOTHING for parameter in parameters)
    return needed <= count + len(call.named) and count <= len(parameters)
