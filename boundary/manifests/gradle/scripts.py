"""What settings and build scripts have in common: running a file, applying plugins and scripts, and files."""

from collections.abc import Callable
from typing import Any

from boundary.manifests.gradle import files as gradle_files
from boundary.manifests.gradle.calls import Call, Caller
from boundary.manifests.gradle.expressions import NOTHING, Node
from boundary.manifests.gradle.files import Logic
from boundary.manifests.gradle.interpreter import Closure, Scope, TooMuchWork
from boundary.manifests.gradle.model import MAY_HIDE, Build, Part
from boundary.manifests.gradle.values import HOLE, MISSING, UNKNOWN, File, Unknown, flat, joined
from boundary.manifests.sources import Sources
from boundary.problems import Problem

_NO_PARAMETERS = Node("parameters", 0)


class Scripts(Caller):
    """A target is the settings or a project: whatever a script is applied to."""

    def __init__(self, sources: Sources, build: Build, logic: Callable[[], Logic], steps: int) -> None:
        super().__init__(sources.tree, steps)
        self.sources, self.build, self.logic = sources, build, logic
        #: What the current script or plugin is applied to.
        self.target: Any = None
        #: The names in the heads of the blocks around the current statement, such as a source set's.
        self.blocks: tuple[str, ...] = ()
        self._applied: set[tuple[Any, Any]] = set()
        self._declared: dict[str, Any] = {}
        self._file_scopes: dict[str, Scope] = {}

    def report(self, target: Any, gap: Problem, unread: bool = False) -> None:
        """`unread` is for code that was not followed, which may also configure the projects below."""
        raise NotImplementedError

    def use_plugin(self, target: Any, name: str, file: str, line: int) -> None:
        raise NotImplementedError

    def gap(self, target: Any, file: str, line: int | None, message: str, unread: bool = False) -> None:
        self.report(target, Problem(file, line, message + MAY_HIDE), unread)

    def guarded(self, target: Any, file: str, work: Callable[[], Any]) -> None:
        """Does some work with half of the steps that are left, so that one script cannot starve the rest."""
        kept = self.steps // 2
        self.steps -= kept
        self.target = target
        try:
            work()
        except (TooMuchWork, RecursionError):
            message = "this script computes too much to be followed"
            self.gap(target, file, None, message, unread=True)
        self.steps = kept + max(self.steps, 0)

    def run_file(self, target: Any, file: str, shared: bool = False) -> None:
        if (target, file) in self._applied:
            return
        self._applied.add((target, file))
        if isinstance(body := gradle_files.script(self.sources, file), Problem):
            self.report(target, body, unread=True)
        elif body is not NOTHING:
            whole = Closure(Node("lambda", 1, "", (_NO_PARAMETERS, body)), Scope(file, ()))
            self._run_for(target, whole, [], shared)

    def _run_for(self, target: Any, closure: Closure, arguments: list[Any], shared: bool) -> None:
        before = self.target, self.blocks
        self.target, self.blocks = target, ()
        try:
            self.run(closure, arguments, (target,), shared=shared)
        finally:
            self.target, self.blocks = before

    def library(self, name: str) -> Any:
        if name not in self._declared:
            word = name.removesuffix("()")
            getter = word[3:4].lower() + word[4:] if word.startswith("get") else word
            declaring = self.logic().declaring
            self._declared[name] = MISSING
            files = dict.fromkeys([*declaring.get(word, ()), *declaring.get(getter, ())])
            if found := [scope.names[name] for f in files if name in (scope := self._file_scope(f)).names]:
                self._declared[name] = (
                    list(flat(found)) if name != word else found[0] if len(found) == 1 else UNKNOWN
                )
        return self._declared[name]

    def _file_scope(self, file: str) -> Scope:
        if file not in self._file_scopes:
            scope = self._file_scopes[file] = Scope(file, ())
            if isinstance(body := gradle_files.script(self.sources, file), Problem):
                self.report(self.target, body, unread=True)
            else:
                declarations = [node for node in body.items if node.kind in ("function", "class", "variable")]
                self.values(declarations, scope)
        return self._file_scopes[file]

    def run_plugin(self, target: Any, name: str) -> None:
        plugin = self.logic().plugins[name]
        if plugin.script:
            self.run_file(target, plugin.script, shared=True)
        else:
            self.run_class(target, self.library(plugin.class_name))

    def run_class(self, target: Any, plugin: Any) -> None:
        if (
            isinstance(plugin, Closure)
            and plugin.node.kind == "class"
            and (target, plugin) not in self._applied
        ):
            self._applied.add((target, plugin))
            for function in self.instance(plugin).names.get("apply()", ())[:1]:
                self._run_for(target, function, [target], shared=True)

    def apply(self, target: Any, base: Any, call: Call) -> Any:
        """`apply` in all its forms. A relative path starts at `base`."""
        if call.block:
            return self.configure(call.block, Part("apply", target, base))
        for plugin in flat([call.arguments, call.named.get("plugin", []), call.named.get("type", [])]):
            if isinstance(plugin, str):
                self.use_plugin(target, plugin, call.scope.file, call.line)
            else:
                self.run_class(target, plugin)
        for written in flat(call.named.get("from", [])):
            self._apply_script(target, base, written, call)
        return UNKNOWN

    def _apply_script(self, target: Any, base: Any, written: Any, call: Call) -> None:
        text = written.text if isinstance(written, Unknown) else written
        if isinstance(text, str) and ("://" in text or "node_modules/" in text):
            return  # somebody else's script knows none of our projects
        file = base.child(written) if isinstance(base, File) else UNKNOWN
        if not isinstance(file, File):
            message = "this applies a script whose path is computed"
            self.gap(target, call.scope.file, call.line, message, unread=True)
        elif file.path and file.path in self.tree:
            self.build.scripts.add(file.path)
            self.run_file(target, file.path, shared=True)
        elif self.doubt and (not file.path or self.tree.lacks(file.path)):
            return  # it is optional, and absent
        else:
            message = "this applies a script that git does not list"
            self.gap(target, call.scope.file, call.line, message, unread=True)

    def plugins_block(self, target: Any, block: Closure) -> Any:
        requests: list[tuple[str, int]] = []
        self.configure(block, Part("requests", target, requests))
        for name, line in requests:
            self.use_plugin(target, name, block.scope.file, line)
        return UNKNOWN

    def perform_shared(self, part: Part, call: Call) -> Any:
        """The methods inside `plugins { }` and `apply { }`."""
        if part.name == "apply" and call.name in ("from", "plugin"):
            return self.apply(
                part.owner, part.detail, Call("", [], {call.name: call.first}, call.scope, call.line)
            )
        if part.name != "requests":
            return MISSING
        if call.name in ("id", "alias", "kotlin"):
            name = joined(
                ["org.jetbrains.kotlin." if call.name == "kotlin" else "", self.looked_up(call.first)]
            )
            part.detail.append((name if isinstance(name, str) else HOLE, call.line))
        elif call.name == "apply" and call.first is False and part.detail:
            part.detail.pop()
        elif call.name != "version":
            return MISSING
        return part

    def looked_up(self, value: Any) -> Any:
        """What an accessor of a version catalog stands for. Any other value stands for itself."""
        if isinstance(value, Part) and value.name == "catalog":
            return value.owner.get(".".join(value.detail), UNKNOWN)
        return value
