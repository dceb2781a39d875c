"""Parsers that are imported when first used, since most repositories need only one or two."""

from importlib import import_module
from typing import Any

from boundary.manifests.sources import Locator, Parser


def _when_needed(module: str, name: str) -> Parser:
    def parse(text: str, file: str) -> tuple[Any, Locator]:
        parser: Parser = getattr(import_module(f"boundary.manifests.{module}"), name)
        return parser(text, file)

    return parse


parse_go = _when_needed("gofile", "parse_go")
parse_toml = _when_needed("tomlfile", "parse_toml")
