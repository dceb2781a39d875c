import random
from itertools import combinations
from types import SimpleNamespace

from boundary.ownership import Owner, Ownership, OwnershipSpec
from boundary.waves import arrange
from supervisor.cli.render.plan_graph import render


def test_the_largest_set_is_as_large_as_any():
    rng = random.Random(1)
    beyond_a_wave = 0
    for round in range(400):
        names = [str(n) for n in range(rng.randint(1, 9))]
        uses = {a: [b for b in names if rng.random() < (0.3 if b < a else round % 2 / 20)] for a in names}
        reach = Ownership(OwnershipSpec(owners={n: Owner(depends_on=uses[n]) for n in names})).dependencies
        free = [
            list(group)
            for size in range(len(names) + 1)
            for group in combinations(names, size)
            if all(reach(name).isdisjoint(group) for name in group)
        ]
        waves = arrange(uses)
        assert waves.largest in free
        assert len(waves.largest) == len(free[-1])
        beyond_a_wave += len(waves.largest) > max(map(len, waves.waves))
    assert beyond_a_wave


def test_a_name_stays_text_in_a_picture():
    name = 'a"]; <b>&\\\n'
    spec = OwnershipSpec(owners={name: Owner(depends_on=("end",)), "end": Owner()})
    plan = SimpleNamespace(
        codeowners=None,
        standing=SimpleNamespace(unknown={}),
        proposal=SimpleNamespace(spec=spec, owner_at={}),
        graph=SimpleNamespace(edges=[]),
        waves=arrange({name: ["end"], "end": []}),
    )
    assert render(plan, "mermaid")[1:4] == [
        '  n0["a#34;#93;#59; #60;b#62;#38;#92;#92;n"]',
        '  n1["end"]',
        "  n0 -.-> n1",
    ]
    assert render(plan, "dot")[3] == r'  n0 [label="a\"]; <b>&amp;\\\\n", style=bold];'


def test_contended_directories_are_called_out(sandbox):
    files = {"package.json": '{"workspaces": ["*"]}', "Cargo.toml": '[workspace]\nmembers = ["*"]'}
    files[".cargo/config.toml"] = 'build.target-dir = "out"'
    for name in "ab":
        files |= {f"{name}/package.json": "{}", f"{name}/Cargo.toml": f'[package]\nname = "{name}"'}
    sandbox.write(files)
    out = sandbox.supervise("plan").out
    assert "node_modules is hoisted: 2 owners" in out
    assert "out is one Cargo target directory: 2 owners" in out
    assert "private copy" in out
