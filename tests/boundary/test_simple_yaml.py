"""The quick reader of simple YAML must read as PyYAML does, or not at all."""

import random

import pytest

from boundary.manifests.simple_yaml import parse_simple_yaml
from boundary.manifests.yamlfile import parse_any_yaml, parse_yaml_file

WORKSPACE = """\
# What pnpm installs together.
packages:
  - packages/*
  - '!**/test/**'  # fixtures

  - "apps/#1"
linkWorkspacePackages: true
empty:
catalog:
    '@types/node': ^20.1.0
    react: 18.2.0
onlyBuiltDependencies:
- esbuild@0.25.0 || 0.24.2
overrides: {}
packageExtensions:
  vite:
    dependencies:
      core: workspace:*
  next:
    peerDependencies:
      react: $react
"""
WORDS = ["a", "b", "c", "'a'", '"b"', "x/*", "^1.0", ".", "''", "'a: b'", '"# c"', "1e3", "a  b", "a:b"]
ODD_WORDS = [
    *(
        "null",
        "'null'",
        "NULL",
        "~",
        "<<",
        "'<<'",
        "*a",
        "&a b",
        "!t",
        "@x",
        "... a",
        "a :b",
        "a:",
        "[]",
        "~1",
        "a#b",
        "-",
        "- a",
    ),
    *("...", "---", "[a]", "{}", "|", "'it''s'", r'"a\n"', "'", "é", "a\t", "?", "%", "", "x" * 1100),
]


def random_document(choices):
    def word():
        return choices.choice(ODD_WORDS if choices.random() < 0.05 else WORDS)

    def line(indent, form):
        if choices.random() < 0.08:
            indent = choices.randrange(4)
        if choices.random() < 0.08:
            form = choices.choice(
                ["{}:", "{}: {}", "- {}", "{}", "-", "# {}", "", "{}:{}", "-{}", "- {}: {}"]
            )
        return " " * indent + form.format(word(), word()) + choices.choice([*[""] * 20, " ", " # c", "#c"])

    def block(indent, depth):
        is_list = depth and choices.random() < 0.4
        for _ in range(choices.randrange(4)):
            if is_list or depth == 3 or choices.random() < 0.5:
                yield line(indent, "- {}" if is_list else "{}: {}")
            else:
                yield line(indent, "{}:")
                yield from block(indent + choices.randrange(3), depth + 1)

    return "\n".join(block(0, 0))


def ways_into(data):
    yield ["absent"]
    for key, value in data.items() if isinstance(data, dict) else ():
        yield [key]
        yield from ([key, *rest] for rest in ways_into(value))


def assert_read_alike(text):
    (data, locate), (expected, expected_line) = parse_yaml_file(text, "f"), parse_any_yaml(text, "f")
    assert repr(data) == repr(expected), text  # the order counts too
    for keys in ways_into(data):
        assert locate(keys, None) == expected_line(keys, None), text


def test_a_usual_workspace_file_is_simple():
    assert parse_simple_yaml(WORKSPACE)
    assert_read_alike(WORKSPACE)


@pytest.mark.parametrize("seed", range(4))
def test_what_it_takes_it_reads_as_pyyaml_does(seed):
    choices = random.Random(seed)
    documents = {random_document(choices) for _ in range(5000)}
    simple = list(filter(parse_simple_yaml, documents))
    assert 1000 < len(simple) < len(documents) - 1000
    for text in simple:
        assert_read_alike(text)
