"""What keeps a task's life in one place."""

import ast
import re
from pathlib import Path
from typing import get_args

import supervisor
from supervisor.journal import causes

SOURCE = Path(supervisor.__file__).parent


def files_with(is_wanted):
    trees = {str(file.relative_to(SOURCE)): ast.parse(file.read_text()) for file in SOURCE.rglob("*.py")}
    return {name for name, tree in trees.items() if any(map(is_wanted, ast.walk(tree)))}


def test_only_the_machine_sets_a_state_or_its_reason():
    def sets_it(node):
        is_set = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        return is_set and node.attr in ("state", "reason") and ast.unparse(node.value) != "self"

    assert files_with(sets_it) == {"run/machine/transitions.py", "run/machine/step.py"}


def test_only_the_upgrade_of_old_records_reads_the_words_of_a_reason():
    def reads_them(node):
        text = ast.unparse(node) if isinstance(node, ast.Call | ast.Compare) else ""
        return re.search(r"\.reason( or '')?\)?(\.startswith| [=!]= ')|' in \(?\w+\.reason", text)

    assert files_with(reads_them) == {"journal/upgrade.py"}


def test_every_cause_can_be_stored():
    kinds = {kind for kind in vars(causes).values() if isinstance(kind, type) and hasattr(kind, "state")}
    assert kinds == set(get_args(causes.AnyCause))
