"""The statements of a Gradle script, or of a plugin's source, in Groovy, Kotlin or Java.

The tree-sitter grammars are no choice: Groovy's rejects most real scripts, and Kotlin's can loop forever.
"""

from collections.abc import Sequence
from typing import Any

from boundary.manifests.gradle.expressions import NOTHING, Expressions, Node, split
from boundary.manifests.gradle.tokens import Lexer, Token
from boundary.manifests.sources import Locator

_MODIFIERS = frozenset(
    {
        *("public", "private", "protected", "internal", "static", "final", "abstract", "open", "override"),
        *("sealed", "data", "inline", "infix", "operator", "const", "lateinit", "annotation", "enum"),
        *("companion", "synchronized", "tailrec", "inner"),
    }
)
_PRIMITIVES = frozenset({"void", "boolean", "int", "long", "double", "char"})


def parse_script(text: str, file: str) -> tuple[Any, Locator]:
    """Parses a file into {'body': Node}."""
    language = "kotlin" if file.endswith((".kt", ".kts")) else "java" if file.endswith(".java") else "groovy"
    return {"body": _Parser(Lexer(text, file, language).tokens(), language).block()}, lambda keys, entry: 1


class _Parser(Expressions):
    def block(self) -> Node:
        """All that is left, with functions and classes first, since they may be used above their place."""
        found = []
        while (start := self.at) < len(self.tokens):
            if (node := self.statement()) is not NOTHING:
                found.append(node)
            self.at = max(self.at, start + 1)
        found.sort(key=lambda node: node.kind not in ("function", "class"))
        return Node("block", self.tokens[0].line if self.tokens else 1, "", found)

    def _body(self) -> Node:
        return self.within(self.take().items).block() if self.peek().kind == "{" else self.statement()

    def statement(self) -> Node:
        modified = self._skip_modifiers()
        token, following = self.peek(), self.peek(1)
        if token.kind == "name":
            if token.text in ("import", "package") and following.kind == "name":
                self.at += 1
                while not self.peek().starts_line and self.peek().text != ";":
                    self.at += 1
                return NOTHING
            if token.text in ("class", "interface", "object") and following.kind in ("name", "{"):
                return self._class()
            if declaration := self._kotlin_declaration() if self.kotlin else self._declaration(modified):
                return declaration
        node = self.command(self.expression())
        if self.peek().text in ("=", "+=", "-="):
            return Node("assign", token.line, self.take().text, (node, self.command(self.expression())))
        return node

    def _skip_modifiers(self) -> bool:
        start = self.at
        while True:
            if self.accept("@"):
                self.skip_type()
                if self.accept(":"):
                    self.skip_type()
                self.at += self.peek().kind == "(" and not self.peek().starts_line
            elif (
                self.peek().text in _MODIFIERS
                and self.peek(1).kind == "name"
                and not self.peek(1).starts_line
            ):
                self.at += 1
            else:
                return self.at > start

    def _class(self) -> Node:
        keyword = self.take()
        if self.peek().kind == "{":  # a companion, whose members count as its class's
            return self._body()
        name = self.take().text
        self.skip_type_arguments()
        if not self.peek().starts_line:
            self._skip_modifiers()
            self.accept("constructor")
        parameters = self.parameters(self.take().items if self.peek().kind == "(" else ())
        base = NOTHING
        if self.accept(":") or self.accept("extends"):
            base = Node("call", keyword.line, self.skip_type(), (NOTHING,))
            if self.peek().kind == "(":
                base = base._replace(items=(NOTHING, *self.within(self.take().items).arguments()))
        while self.peek().kind != "{" and (not self.peek().starts_line or self.peek().text == "implements"):
            self.at += 1
        body = self._body() if self.peek().kind == "{" else NOTHING
        return Node("class", keyword.line, name, (parameters, body, base))

    def _kotlin_declaration(self) -> Node | None:
        keyword = self.peek()
        if keyword.text not in ("fun", "val", "var"):
            return None
        self.at += 1
        self.skip_type_arguments()
        if self.peek().kind == "(" and keyword.text != "fun":
            return self._variable(self.parameters(self.take().items))
        start, name = self.at, self.skip_type()
        receiver = Node("text", keyword.line, self.tokens[start].text) if self.at > start + 1 else NOTHING
        parameters = self.parameters(self.take().items if keyword.text == "fun" else ())
        if self.accept(":"):
            self.skip_type()
        if self.peek().text == "get" and self.peek(1).kind == "(" and self.peek(2).text in ("=", "{"):
            self.at += 2
            name = f"get{name[:1].upper()}{name[1:]}"
        elif keyword.text != "fun":
            return self._variable(Node("name", keyword.line, name))
        body = self._body() if self.accept("=") or self.peek().kind == "{" else NOTHING
        return Node("function", keyword.line, name, (parameters, body, receiver))

    def _declaration(self, modified: bool) -> Node | None:
        """A variable or a method of Groovy or Java, which starts with its type."""
        start, first = self.at, self.peek()
        untyped = first.text in ("def", "var")
        if untyped and self.peek(1).kind == "(":
            self.at += 1
            return self._variable(self.parameters(self.take().items))
        self.at += untyped
        if not ((untyped or modified) and (self.peek(1).text in ("=", "(") or self.peek(1).starts_line)):
            kind = self.skip_type()
            if not (kind[:1].isupper() or kind in _PRIMITIVES) or self.peek().starts_line:
                self.at = start
                return None
        name = self.take()
        if name.kind == "name" and self.peek().kind == "(":
            parameters = self.parameters(self.take().items)
            while self.accept("throws") or self.accept(","):
                self.skip_type()
            if self.peek().kind == "{":
                return Node("function", name.line, name.text, (parameters, self._body(), NOTHING))
        elif name.kind == "name" and (self.peek().text in ("=", ";") or self.peek().starts_line):
            return self._variable(Node("name", name.line, name.text))
        self.at = start
        return None

    def _variable(self, target: Node) -> Node:
        if self.accept("by"):
            return Node("delegate", target.line, target.text, (self.expression(),))
        value = self.command(self.expression()) if self.accept("=") else NOTHING
        return Node("variable", target.line, "", (target, value))

    def parameters(self, tokens: Sequence[Token]) -> Node:
        """Each has its default as its item. One that takes all the rest is of the kind 'rest'."""
        reader, plain = self.within(tokens), list[Token]()
        while reader.at < len(tokens):
            if not reader.skip_type_arguments():
                token = reader.take()
                plain += token.items if token.kind == "(" and not plain else [token]
        found = []
        for part in split(plain, ","):
            head, *default = split(part, "=")
            if names := [token for token in split(head, ":")[0] if token.kind == "name"]:
                kind = "rest" if any(token.text in ("vararg", "...") for token in head) else "parameter"
                value = self.within(default[0]).expression() if default else NOTHING
                found.append(Node(kind, names[-1].line, names[-1].text, (value,)))
        return Node("parameters", 0, "", found)

    def closure(self, token: Token) -> Node:
        head: Sequence[Token] = ()
        for at, item in enumerate(token.items[:40]):
            if item.text == "->":
                head = token.items[: at + 1]
            if head or item.kind in ("{", "string") or item.text == "=" or (at and item.starts_line):
                break
        body = self.within(token.items[len(head) :]).block()
        return Node("lambda", token.line, "", (self.parameters(head[:-1]), body))

    def keyword(self, token: Token) -> Node | None:
        """What follows one of the words that steer a script."""
        word, line, bracket = token.text, token.line, self.peek().kind
        if word == "if" and bracket == "(":
            condition = self._condition()
            chosen = self._body()
            self.at += self.peek().text == ";" and self.peek(1).text == "else"
            has_other = self.peek(1).text != "->" and self.accept("else")
            return Node("if", line, "", (condition, chosen, self._body() if has_other else NOTHING))
        if word == "for" and bracket == "(":
            head = self.take().items
            at = next((at for at, item in enumerate(head) if item.text == "in"), None)
            at = (
                next((at for at, item in enumerate(head) if item.text == ":"), len(head))
                if at is None
                else at
            )
            loop = Node("lambda", line, "for", (self.parameters(head[:at]), self._body()))
            return Node("call", line, "forEach", (self.within(head[at + 1 :]).expression(), loop))
        if word in ("while", "switch", "catch") and bracket == "(":
            self.at += 1
            return Node("perhaps", line, "", (self._body(),))
        if word in ("try", "finally", "do") and bracket == "{":
            return self._body()
        if word == "when" and self.kotlin and bracket in ("(", "{"):
            subject = self._condition() if bracket == "(" else None
            return self.within(self.take().items)._branches(subject)
        if word in ("return", "continue", "break", "throw"):
            self.at += 2 * (self.peek().text == "@")
            return Node("leave", line, word, (NOTHING if self.peek().starts_line else self.expression(),))
        return None

    def _condition(self) -> Node:
        parts = self.within([item._replace(starts_line=False) for item in self.take().items]).arguments()
        return parts[0] if len(parts) == 1 else Node("unknown", 0, "", parts)

    def _branches(self, subject: Node | None) -> Node:
        """The branches of Kotlin's `when`, as a chain of `if`."""
        branches = []
        while self.at < len(self.tokens):
            start, line = self.at, self.peek().line
            while self.at < len(self.tokens) and self.peek().text != "->":
                self.at += 1
            head = [token for token in self.tokens[start : self.at] if token.text != ";"]
            self.at += 1
            tests = self.within(head).arguments()
            if [token.text for token in head] == ["else"]:
                test = Node("name", line, "true")
            elif subject is None:
                test = tests[0] if len(tests) == 1 else Node("unknown", line)
            else:
                test = Node("binary", line, "in", (subject, Node("list", line, "", tests)))
            branches.append((test, self._body()))
        node = NOTHING
        for test, body in reversed(branches):
            node = Node("if", test.line, "", (test, body, node))
        return node
