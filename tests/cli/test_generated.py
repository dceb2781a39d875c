import json
import re
import textwrap

import pytest
import yaml
from jsonschema import Draft7Validator

from boundary.schema import Document
from supervisor.config.schemas import FILES, schema_text
from tests.cli.generated import files
from tests.harness import FIXTURES, PROJECT
from tests.manual.pages import PAGES

VALIDATORS = {name: Draft7Validator(json.loads(schema_text(name))) for name in FILES}


class EditorLoader(yaml.SafeLoader):
    """Editors read YAML 1.2, where `off` is a word."""


EditorLoader.add_constructor(
    "tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(node.value, node.value)
)


def complaints(name, text):
    return [error.message for error in VALIDATORS[name].iter_errors(yaml.load(text, EditorLoader))]


def test_the_committed_files_are_current():
    for path, text in files().items():
        assert (PROJECT / path).read_text() == text, f"{path} is out of date; run `make docs`"


def test_the_schemas_accept_the_examples():
    examples = [
        (path, path.read_text()) for path in (PROJECT / "ownership.yaml", FIXTURES / "demo/tasks.yaml")
    ]
    for page in PAGES:
        blocks = re.findall(r"^ *```yaml\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)
        examples += [(page, textwrap.dedent(block)) for block in blocks]
    for name, validator in VALIDATORS.items():
        Draft7Validator.check_schema(validator.schema)
        keys = set(validator.schema["properties"]) - {"version", "jobs"}  # a CI workflow has jobs too
        found = [(page, text) for page, text in examples if keys & set(re.findall(r"(?m)^(\w+):", text))]
        assert len(found) > 1
        for page, text in found:
            assert not complaints(name, text), f"{page.name}:\n{text}"


@pytest.mark.parametrize(
    ("name", "text", "valid"),
    [
        ("ownership", "owners: {a: {paths: src, except: [src/x, 2024], depends_on: }}", True),
        ("ownership", "check: true", True),
        ("ownership", "owners: {a: {excepted: src}}", False),
        ("ownership", "owners: [a]", False),
        ("ownership", "version: 2", False),
        ("ownership", "check:", False),
        ("tasks", "{jobs: auto, gateway: off, budget: {usd: $0.50, tokens: 1.5M}}", True),
        ("tasks", "tasks: [{id: 1, exclusive: yes, timeout: 1h 30m}, {timeout: {per_item: 1.5}}]", True),
        ("tasks", "jobs: many", False),
        ("tasks", "budget: {tokens: 1.5}", False),
        ("tasks", "budget: {usd: -1}", False),
        ("tasks", "tasks: [{timeout: soon}]", False),
        ("tasks", "tasks: [{promt: x}]", False),
        ("tasks", "tasks: [{exclusive: maybe}]", False),
        ("tasks", "defaults: {timeout: {per_item: 1m}}", False),
    ],
)
def test_schema_and_reader_agree(name, text, valid):
    problems = []
    Document(text.encode(), name, problems).read(FILES[name])
    assert (not problems, not complaints(name, text)) == (valid, valid)
