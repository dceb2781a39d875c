"""MSBuild's `Condition`, judged for all builds of one project at once."""

import operator
import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import Any

from boundary.manifests.dotnet.msbuild_values import (
    CHOSEN,
    COMPUTED,
    Scope,
    Values,
    closing,
    exists,
    expand,
    is_known,
    known_end,
    known_start,
)


class Holds(IntEnum):
    """In this order, `and` is the least of its sides and `or` the greatest."""

    NEVER = 0
    #: It depends on something that we cannot compute.
    UNSURE = 1
    #: It depends on how the build is started.
    SOMETIMES = 2
    ALWAYS = 3


#: An operator and its operands, which are nodes or texts.
_Node = tuple[Any, ...]
_TOKEN = re.compile(r"\s*([=!<>]=|[<>!(),']|[$@%]\(|[\w.+-]+)")
_IN_QUOTES = re.compile(r"'|[$@%]\(")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BOOLEANS = {"on": "true", "yes": "true", "!false": "true", "off": "false", "no": "false", "!true": "false"}


def judge(condition: str, scope: Scope) -> Holds:
    node = _parse(condition)
    return _judge(node, scope) if node else Holds.UNSURE


def _tokens(text: str) -> list[str]:
    """Every operand comes with a quote before it, whether or not it was written in quotes."""
    tokens, at = [], 0
    while found := _TOKEN.match(text, at):
        token, start, at = found[1], found.start(1), found.end()
        if token == "'":
            while (stop := _IN_QUOTES.search(text, at)) and stop[0] != "'":
                at = _after_bracket(text, stop.end() - 1)
            if not stop:
                raise ValueError
            token, at = text[start : stop.start()], stop.end()
        elif token[1:] == "(":
            at = _after_bracket(text, at - 1)
            token = "'" + text[start:at]
        elif token.lower() in ("and", "or", "exists", "hastrailingslash"):
            token = token.lower()
        elif token[0] not in "=!<>(),":
            token = "'" + token
        tokens.append(token)
    if text[at:].strip():
        raise ValueError
    return tokens


def _after_bracket(text: str, start: int) -> int:
    if (end := closing(text, start)) < 0:
        raise ValueError
    return end + 1


@lru_cache(maxsize=4096)
def _parse(text: str) -> _Node | None:
    def take(*wanted: str) -> str | None:
        return tokens.pop() if tokens and tokens[-1] in wanted else None

    def operand() -> str:
        if not tokens or tokens[-1][0] != "'":
            raise ValueError
        return tokens.pop()[1:]

    def closed(node: _Node) -> _Node:
        if not take(")"):
            raise ValueError
        return node

    def chain(word: str) -> _Node:
        sides: list[_Node] = []
        while not sides or take(word):
            sides.append(chain("and") if word == "or" else factor())
        return (word, *sides) if sides[1:] else sides[0]

    def factor() -> _Node:
        if take("!"):
            return "!", factor()
        if take("("):
            return closed(chain("or"))
        if (function := take("exists", "hastrailingslash")) and take("("):
            return closed((function, operand()))
        left = operand()
        return (sign, left, operand()) if (sign := take("==", "!=", *_ORDERS)) else ("==", left, "true")

    try:
        tokens = _tokens(text)[::-1]
        node = chain("or")
    except (ValueError, RecursionError):
        return None
    return None if tokens else node


def _judge(node: _Node, scope: Scope) -> Holds:
    sign, *operands = node
    if sign in ("and", "or"):
        pick, decisive = (min, Holds.NEVER) if sign == "and" else (max, Holds.ALWAYS)
        sides = []
        for side in operands:
            sides.append(_judge(side, scope))
            if sides[-1] == decisive:
                break
        return pick(sides)
    if sign in ("!", "!="):
        holds = _judge(operands[0] if sign == "!" else ("==", *operands), scope)
        return {Holds.NEVER: Holds.ALWAYS, Holds.ALWAYS: Holds.NEVER}.get(holds, holds)
    values = [_values(text, scope) for text in operands]
    if sign == "exists":
        return _overall(exists(scope, path) for path in values[0])
    if sign == "hastrailingslash":
        return _overall(str(v.endswith(("/", "\\"))) if known_end(v) or not v else v[-1] for v in values[0])
    return _overall(_compare(sign, left, right) for left in values[0] for right in values[1])


def _values(text: str, scope: Scope) -> Values:
    return (COMPUTED,) if "@(" in text or "%(" in text else expand(text, scope)


def _overall(outcomes: Iterable[str]) -> Holds:
    """Each outcome is 'True', 'False' or a mark."""
    seen = set(outcomes)
    if seen == {"True"} or seen == {"False"}:
        return Holds.ALWAYS if "True" in seen else Holds.NEVER
    return Holds.UNSURE if COMPUTED in seen and "True" not in seen else Holds.SOMETIMES


def _compare(sign: str, left: str, right: str) -> str:
    left, right = left.lower(), right.lower()
    if not is_known(left + right):
        if sign == "==" and not (_may_be(left, right) and _may_be(right, left)):
            return "False"
        return COMPUTED if COMPUTED in left + right else CHOSEN
    if sign == "==":
        return str(_BOOLEANS.get(left, left) == _BOOLEANS.get(right, right))
    try:
        return str(_ORDERS[sign](*([*map(int, side.split("."))] for side in (left, right))))
    except ValueError:
        return COMPUTED


def _may_be(value: str, other: str) -> bool:
    """Whether the known ends of `value` allow it to equal `other`."""
    return not is_known(other) or (other.startswith(known_start(value)) and other.endswith(known_end(value)))
