"""The owners and their dependencies as a picture's source. Nodes are numbered, so a name is only a label."""

import re
from typing import Literal

from supervisor.cli.render.output import printable
from supervisor.planning.plan import Plan


def render(plan: Plan, shape: Literal["mermaid", "dot"]) -> list[str]:
    """An arrow leads to what an owner uses, dashed if only imports show it. The largest set is bold."""
    owners, parts = plan.proposal.spec.owners, plan.proposal.parts if plan.codeowners else {}
    holders = {place: [owner, *parts.get(place, ())] for place, owner in plan.proposal.owner_at.items()}
    node = {name: f"n{number}" for number, name in enumerate(owners)}
    declared = {
        (user, used)
        for e in plan.graph.edges
        if e.kind != "import"
        for user in holders.get(e.source, ())
        for used in holders.get(e.target, ())
    }
    label = {name: f"{name} (unknown edges)" if name in plan.standing.unknown else name for name in owners}
    arrows = [
        (node[name], node[used], (name, used) in declared)
        for name, owner in owners.items()
        for used in owner.depends_on
    ]
    if shape == "mermaid":
        return [
            "flowchart LR",
            *(f'  {node[name]}["{_mermaid(label[name])}"]' for name in owners),
            *(f"  {source} {'-->' if solid else '-.->'} {target}" for source, target, solid in arrows),
            "  classDef together stroke-width:3px",
            f"  class {','.join(node[name] for name in plan.waves.largest)} together",
        ]
    bold = dict.fromkeys(plan.waves.largest, ", style=bold")
    return [
        "digraph owners {",
        "  rankdir=LR;",
        "  node [shape=box];",
        *(f'  {node[name]} [label="{_dot(label[name])}"{bold.get(name, "")}];' for name in owners),
        *(f"  {source} -> {target}{'' if solid else ' [style=dashed]'};" for source, target, solid in arrows),
        "}",
    ]


def _mermaid(name: str) -> str:
    """Mermaid reads HTML, Markdown and its own syntax in a label, but not in an entity."""
    return re.sub(r"[^\w ./-]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"#{ord(match[0])};", printable(name))


def _dot(name: str) -> str:
    return printable(name).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
