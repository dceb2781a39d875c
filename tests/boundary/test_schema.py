import random
from typing import Literal

import msgspec
import pytest

from boundary.problems import InvalidInput, suggest
from boundary.schema import Document
from boundary.yamlnodes import parse_yaml


class Settings(msgspec.Struct):
    name: str = ""
    jobs: int | Literal["auto"] = 1
    quiet: bool = False
    tags: tuple[str, ...] = ()
    inner: "dict[str, Settings]" = {}


def read(text):
    problems = []
    return Document(text.encode(), "f.yaml", problems).read(Settings), problems


def test_the_field_decides_a_values_type():
    settings, problems = read("name: no\njobs: auto\nquiet: yes\ntags: 10:30\ninner: {a: {jobs: 3}}")
    assert (settings, problems) == (Settings("no", "auto", True, ("10:30",), {"a": Settings(jobs=3)}), [])


def test_a_wrong_value_keeps_its_default_and_the_rest_is_read():
    settings, problems = read("name: [a]\njobs: -1\nquiet: maybe\ntags: [a, {b: c}]\ninner: x\nnmae: y")
    assert settings == Settings(tags=("a",))
    assert [problem.line for problem in problems] == [1, 2, 3, 4, 5, 6]


def test_hints_for_what_newcomers_write():
    assert read("concurrency: 3")[1][0].hint == "did you mean 'jobs'?"
    with pytest.raises(InvalidInput) as raised:
        read("- name: a")
    assert raised.value.problems[0].hint.endswith("keys: name, jobs, quiet, tags, inner")
    assert suggest("api", ["opentelemetry-api", "rapid-prototypes"]) == "did you mean 'opentelemetry-api'?"
    assert suggest("?", "abcdefghijklmnopqrstuvwxyz").endswith("y, z")
    assert suggest("?", [f"package-{n:02}" for n in range(50)]).endswith("package-19 and 30 more")


def test_a_merge_key_yields_to_the_mappings_own_keys():
    settings, _ = read("inner:\n  a: &a {name: x, jobs: 2}\n  b: {jobs: 3, <<: *a}")
    assert settings.inner["b"] == Settings("x", 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_marked_encodings_and_crlf_are_read(encoding):
    document = Document("# é\r\nname: é\r\n".encode(encoding), "f.yaml", [])
    assert (document.read(Settings).name, document.line("name")) == ("é", 2)


BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a:\n\tb: c", "tab"),
        ("a: *x", "alias"),
        ("a: b\n---\nc: d", "second YAML document"),
        ("a: \x01", "control character"),
        ("[" * 100 + "]" * 100, "nested deeper"),
        (BOMB, "aliases expanded"),
    ],
    ids=lambda value: value[:12],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_yaml(text, "f.yaml", [])


def test_mangled_text_is_read_or_refused_but_never_crashes():
    rng = random.Random(0)
    pieces = [
        "name",
        "tags",
        "inner",
        "jobs",
        ": ",
        "\n",
        "\n  ",
        "- ",
        "[",
        "]",
        "{",
        "}",
        "&a ",
        "*a",
        "<<",
    ]
    pieces += ["!t ", "? ", "'", ",", "~", "1"]
    outcomes = set()
    for _ in range(2000):
        try:
            _, problems = read("".join(rng.choices(pieces, k=rng.randint(1, 8))))
            outcomes.add("noted" if problems else "read")
        except InvalidInput as error:
            assert error.problems
            outcomes.add("refused")
    assert outcomes == {"read", "noted", "refused"}
