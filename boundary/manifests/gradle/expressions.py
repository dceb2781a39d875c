"""The expressions that Groovy, Kotlin and Java share, as one kind of tree.

It is lenient: a token that fits no rule is passed over, and gives an unknown value.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

from boundary.manifests.gradle.tokens import Token

_END = Token("end", "", 0, True)
_LEVELS = (
    "||",
    "&&",
    "== != === !== =~ ==~",
    "< > <= in is instanceof",
    "?:",
    "infix .. ..< <<",
    "+ -",
    "* / %",
)
_PRECEDENCE = {operator: level for level, group in enumerate(_LEVELS, 1) for operator in group.split()}
_NO_OPERAND = frozenset({"else", "in", "is", "as", "instanceof", "catch", "finally", "while"})
_IN_TYPES = frozenset({".", ",", "?", "*", "<", ">", ":", "["})


class Node(NamedTuple):
    """A statement or an expression. A call's first item is its receiver."""

    kind: str
    line: int
    text: str = ""
    items: Sequence["Node"] = ()


NOTHING = Node("nothing", 0)


def split(tokens: Sequence[Token], separator: str) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.text == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


class Expressions:
    """Reads the tokens within one pair of brackets. Statements are left to a subclass."""

    def __init__(self, tokens: Sequence[Token], language: str) -> None:
        self.tokens, self.language, self.at = tokens, language, 0
        self.kotlin = language == "kotlin"

    def statement(self) -> Node:
        raise NotImplementedError

    def closure(self, token: Token) -> Node:
        raise NotImplementedError

    def parameters(self, tokens: Sequence[Token]) -> Node:
        raise NotImplementedError

    def keyword(self, token: Token) -> Node | None:
        raise NotImplementedError

    def within(self, tokens: Sequence[Token]) -> Self:
        return type(self)(tokens, self.language)

    def peek(self, ahead: int = 0) -> Token:
        at = self.at + ahead
        return self.tokens[at] if at < len(self.tokens) else _END

    def take(self) -> Token:
        token = self.peek()
        self.at += 1
        return token

    def accept(self, text: str) -> bool:
        found = self.peek().text == text
        self.at += found
        return found

    def skip_type_arguments(self) -> bool:
        if self.peek().text != "<":
            return False
        depth = 0
        for ahead in range(60):
            token = self.peek(ahead)
            if token.kind != "name" and token.text not in _IN_TYPES:
                break
            depth += (token.text == "<") - (token.text == ">")
            if not depth:
                self.at += ahead + 1
                return True
        return False

    def skip_type(self) -> str:
        """Passes over a type, and gives its last name."""
        name = self.take().text
        while True:
            self.skip_type_arguments()
            self.accept("?")
            if self.peek().text == "[" and not self.peek().items:
                self.at += 1
            elif self.accept(".") or self.accept("?.") or (self.kotlin and self.accept("->")):
                name = self.take().text
            else:
                return name

    def arguments(self) -> list[Node]:
        """All that is left, as a list with commas."""
        found = []
        while self.at < len(self.tokens):
            if not (self.accept(",") or self.accept(";")):
                found.append(self.argument())
        return found

    def argument(self) -> Node:
        key = self.peek()
        if key.kind in ("name", "string", "(") and self.peek(1).text == ("=" if self.kotlin else ":"):
            self.at += 2
            label = Node("text", key.line, key.text) if key.kind == "name" else self._atom(key)
            return Node("named", key.line, "", (label, self.expression()))
        return self.expression()

    def expression(self) -> Node:
        node = self._binary(1)
        if not self.kotlin and self.accept("?"):
            chosen = self.expression()
            self.accept(":")
            return Node("if", node.line, "", (node, chosen, self.expression()))
        return node

    def command(self, node: Node) -> Node:
        """Groovy's calls without brackets, such as `id 'a' version '1'`, if one starts with the node."""
        while self.language == "groovy" and self._operand_follows():
            if node.kind == "call" and self.peek().kind == "name":
                node = Node("get", node.line, self.take().text, (node,))
                if self.peek().kind == "(":
                    node = self._postfix(node)
            elif node.kind in ("name", "get", "string"):
                arguments = [self.argument()]
                while self.accept(","):
                    arguments.append(self.argument())
                node = _call(node, arguments)
            else:
                break
        return node

    def _operand_follows(self) -> bool:
        token = self.peek()
        return (
            not token.starts_line
            and token.kind in ("name", "string", "number")
            and token.text not in _NO_OPERAND
        )

    def _binary(self, lowest: int) -> Node:
        node = self._unary()
        while True:
            token = self.peek()
            if token.starts_line and token.text not in ("&&", "||", "?:"):
                return node
            negated = token.text == "!" and self.peek(1).text in ("in", "is")
            operator = self.peek(negated).text
            if self.kotlin and token.kind == "name" and self._operand_follows():
                operator = "infix"
            if _PRECEDENCE.get(operator, 0) < lowest:
                return node
            self.at += 1 + negated
            if operator == ">" and self.accept("="):  # two tokens, since a type may end in the first
                operator = "<="
            right = self._binary(_PRECEDENCE[operator] + 1)
            if operator == "infix":
                node = Node("call", token.line, token.text, (node, right))
            else:
                node = Node("binary", token.line, operator, (node, right))
            if negated:
                node = Node("unary", token.line, "!", (node,))

    def _unary(self) -> Node:
        token = self.peek()
        if token.text in ("!", "!!", "+", "-", "*", "~"):
            self.at += 1
            return Node("unary", token.line, token.text, (self._unary(),))
        if token is _END or token.text in (",", ";"):
            return NOTHING
        self.at += 1
        if not self.kotlin and token.kind in ("name", "(") and self.accept("->"):  # Java's lambda
            body = self.closure(self.take()).items[1] if self.peek().kind == "{" else self.statement()
            names = token.items if token.kind == "(" else [token]
            return Node("lambda", token.line, "", (self.parameters(names), body))
        if not self.kotlin and token.text == "new":
            token = token._replace(text=self.skip_type())
        return self._postfix(self.keyword(token) or self._atom(token))

    def _atom(self, token: Token) -> Node:
        if token.kind in ("name", "number", "text"):
            return Node(token.kind, token.line, token.text)
        if token.kind == "string":
            return Node("string", token.line, "", [self._atom(part) for part in token.items])
        if token.kind == "{":
            return self.closure(token)
        if token.kind == "[":
            if [item.text for item in token.items] == [":"]:
                return Node("map", token.line)
            items = self.within(token.items).arguments()
            return Node("map" if items and items[0].kind == "named" else "list", token.line, "", items)
        if token.kind == "(":
            inner = self.within([item._replace(starts_line=False) for item in token.items])
            first, rest = inner.statement(), inner.arguments()
            return Node("unknown", token.line, "", (first, *rest)) if rest else first
        return Node("unknown", token.line)

    def _postfix(self, node: Node) -> Node:
        while True:
            token = self.peek()
            if token.text == "." and self.peek(1).text == "&":  # a method as a closure
                self.at += 2
                functions = Node("name", token.line, f"{self.take().text}()")
                node = Node("get", token.line, "first", (functions,))
            elif token.text in (".", "?.", "*.", "::"):
                self.at += 1
                self.skip_type_arguments()
                name = self.take()
                text = "".join(part.text for part in name.items) if name.kind == "string" else name.text
                node = Node("get", name.line, text, (node,))
            elif token.kind == "{" and node.kind in ("name", "get", "call", "string"):
                block = self.closure(self.take())
                node = (
                    node._replace(items=(*node.items, block)) if node.kind == "call" else _call(node, [block])
                )
            elif token.starts_line:
                return node
            elif token.kind == "(":
                node = _call(node, self.within(self.take().items).arguments())
            elif token.kind == "[" and node.kind == "name" and any(i.text == "," for i in token.items):
                node = _call(node, [self._atom(self.take())])
            elif token.kind == "[":
                node = Node("index", token.line, "", (node, *self.within(self.take().items).arguments()))
            elif token.text in ("!!", "++", "--"):
                self.at += 1
                if token.text != "!!":
                    node = Node("assign", token.line, "=", (node, Node("unknown", token.line)))
            elif self.accept("as"):
                self.accept("?")
                self.skip_type()
            elif self.kotlin and token.text == "@" and self.peek(1).kind == "name":  # a label
                self.at += 2
            elif self.kotlin and node.kind in ("name", "get") and (argument := self.peek(1)) is not _END:
                if not self.skip_type_arguments():
                    return node
                if node.text in ("apply", "withType"):  # their type is all that they are given
                    rest = self.within(self.take().items).arguments() if self.peek().kind == "(" else []
                    node = _call(node, [self._atom(argument), *rest])
            else:
                return node


def _call(callee: Node, arguments: list[Node]) -> Node:
    if callee.kind == "get":
        return Node("call", callee.line, callee.text, (callee.items[0], *arguments))
    if callee.kind == "string":  # a configuration, as in "${flavor}Api"(...)
        name = "".join(part.text if part.kind == "text" else "?" for part in callee.items)
        return Node("call", callee.line, name, (NOTHING, *arguments))
    if callee.kind == "name":
        return Node("call", callee.line, callee.text, (NOTHING, *arguments))
    return Node("call", callee.line, "invoke", (callee, *arguments))
