"""Trees in memory."""

import json

from boundary.graph import read_graph
from boundary.proposal import propose
from boundary.tree import Tree


def tree_of(files):
    """Values are bytes, text, a dict to write as JSON, or None for a deleted file."""

    def read(path):
        content = files.get(path)
        content = json.dumps(content, indent=2) if isinstance(content, dict) else content
        return content.encode() if isinstance(content, str) else content

    return Tree(files, read)


def graph_of(files):
    return read_graph(tree_of(files))


def proposal_of(files):
    return propose(tree_of(files), graph_of(files))
