"""XML manifests. No entity is expanded and no other file is fetched.

XML that declares an entity, uses one that HTML lacks, or is over 100 levels deep is refused.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn
from xml.parsers import expat

from boundary.manifests.sources import Locator, Sources
from boundary.problems import InvalidInput, Problem
from boundary.text import MAX_BYTES, decode

_MAX_DEPTH = 100
_DECLARED = re.compile(rb"""\s*<\?xml[^>]{0,100}encoding\s*=\s*["']([\w-]{1,40})["']""")

#: Python has other codecs, such as punycode, which are no character sets and can take minutes.
_LEGACY = ("iso8859", "cp", "mac", "koi8", "tis", "gb", "big5", "euc", "shift_jis")


@dataclass(eq=False)
class Element:
    #: Without a namespace's prefix.
    tag: str
    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Element"] = field(default_factory=list)
    #: Without the space around it.
    text: str = ""

    def all(self, *tags: str) -> Iterator["Element"]:
        """The elements that these tags lead to, one level each."""
        for child in self.children:
            if child.tag == tags[0]:
                yield from child.all(*tags[1:]) if tags[1:] else (child,)

    def text_at(self, *tags: str) -> str | None:
        return next((found.text for found in self.all(*tags)), None)


def load_xml(sources: Sources, file: str) -> Element:
    """The file's top element. If the file is missing or broken, that is empty and has no tag."""
    top: Element = sources.load(file, _parse, decoder=_decode).data.get("top") or Element("", 1)
    return top


def _decode(data: bytes, file: str) -> str:
    """An XML file may name its own encoding, and older ones do."""
    if len(data) <= MAX_BYTES and (declared := _DECLARED.match(data)):
        try:
            if codecs.lookup(name := declared[1].decode()).name.startswith(_LEGACY):
                data = data.decode(name).encode()
        except (LookupError, UnicodeError):
            pass  # then it must be UTF-8
    return decode(data, file)


def _parse(text: str, file: str) -> tuple[Any, Locator]:
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    # An entity that is not declared, such as the &oslash; that Maven allows in a name, is then passed over.
    parser.UseForeignDTD(True)
    trail: list[tuple[Element, list[str]]] = [(Element("", 1), [])]

    def refuse(why: str) -> NoReturn:
        raise InvalidInput([Problem(file, parser.CurrentLineNumber, why)])

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(trail) > _MAX_DEPTH:
            refuse("nested too deeply")
        element = Element(tag.rpartition(":")[2], parser.CurrentLineNumber, attributes)
        trail[-1][0].children.append(element)
        trail.append((element, []))

    def end(tag: str) -> None:
        element, pieces = trail.pop()
        element.text = "".join(pieces).strip()

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda piece: trail[-1][1].append(piece)
    parser.EntityDeclHandler = lambda *_: refuse("it declares an XML entity, and none is ever expanded")
    parser.AttlistDeclHandler = lambda *_: refuse("it declares XML attributes, which are never filled in")
    # Space before the declaration is a slip that hides nothing. It goes after it, which keeps the lines.
    text = re.sub(r"\A(\s+)(<\?xml\s[^>]*>)", r"\2\1", text)
    try:
        parser.Parse(text.encode(), True)
    except expat.ExpatError as error:
        cause = f"not valid XML: {expat.ErrorString(error.code)}"
        raise InvalidInput([Problem(file, error.lineno, cause)]) from None
    _refuse_unknown_entities(text, file)
    return {"top": trail[0][0].children[0]}, lambda keys, entry: 1


def _refuse_unknown_entities(text: str, file: str) -> None:
    """One of HTML's stands for a letter. Any other may stand for a path or a dependency, from a DTD."""
    if "&" not in text:
        return
    from html.entities import name2codepoint

    inert = r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<\?.*?(?:\?>|\Z)"
    for match in re.finditer(rf"(?s){inert}|&([^#;&<\s]++);", text):
        if match[1] and match[1] not in name2codepoint and match[1] != "apos":
            line = text.count("\n", 0, match.start()) + 1
            raise InvalidInput(
                [Problem(file, line, f"it uses the XML entity {match[0]}, and none is ever expanded")]
            )
