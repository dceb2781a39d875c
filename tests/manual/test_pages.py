"""The manual holds together, and names all that a user can write."""

import json
import re
from typing import get_args

import pytest

from supervisor.config.schemas import FILES, schema_text
from supervisor.journal.causes import State
from tests.harness import PROJECT
from tests.manual.pages import FENCED, PAGES, README

REFERENCE = PROJECT / "docs/reference"
#: The pages that explain each file's keys.
KEYS_ARE_ON = {"ownership": ["ownership"], "tasks": ["tasks", "agents", "runs", "workers"]}
#: Only our own processes pass these to each other.
INTERNAL_VARIABLES = {"SUPERVISE_EDIT_HOOK", "SUPERVISE_TREE"}


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each link within the project, as its file and its anchor."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        (path.name, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]


def code_words(*pages):
    spans = [span for page in pages for span in re.findall(r"`([^`\n]+)`", prose(page))]
    return set(re.findall(r"\w+", " ".join(spans)))


def keys(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from keys(part)


def source_of(*folders):
    return "\n".join(path.read_text() for folder in folders for path in (PROJECT / folder).rglob("*.py"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_links_and_anchors_resolve(page):
    assert not broken_links(page)


def test_a_missing_page_or_heading_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# The `x` key\n[1](#the-x-key) [2](a.md#gone) [3](b.md)\n```sh\n# gone\n```\n")
    assert broken_links(page) == [("a.md", "gone"), ("b.md", "")]


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {path for path, _ in links(README)} == {README}


def test_the_pages_that_the_source_names_exist():
    files = ("Makefile", "MANIFEST.in", "pyproject.toml", "action.yml", ".ci/run")
    text = source_of("supervisor", "benchmarks") + "".join((PROJECT / name).read_text() for name in files)
    named = set(re.findall(r"\bdocs/[\w/-]+\.md", text))
    assert named
    assert not [path for path in named if not (PROJECT / path).exists()]


@pytest.mark.parametrize("name", FILES)
def test_every_key_is_in_the_reference(name):
    found = set(keys(json.loads(schema_text(name))))
    assert {"version", "paths"} <= found
    assert not found - code_words(*(REFERENCE / f"{page}.md" for page in KEYS_ARE_ON[name]))


def test_every_variable_and_state_is_in_the_manual():
    variables = set(re.findall(r"\bSUPERVISE_[A-Z_]+", source_of("supervisor")))
    assert variables - code_words(*PAGES) == INTERNAL_VARIABLES
    assert not set(get_args(State)) - code_words(REFERENCE / "output.md")
