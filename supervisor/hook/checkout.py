"""Finding a working tree from its `.git`, which is quicker than asking git."""

import os


class Checkout:
    def __init__(self, root: str, common_dir: str) -> None:
        self.root = root
        self.common_dir = common_dir
        self.state_dir = os.path.join(common_dir, "supervise", "hook")


def find_checkout(start: str) -> Checkout | None:
    root = os.path.realpath(start)
    while not os.path.exists(git_dir := os.path.join(root, ".git")):
        if root == (root := os.path.dirname(root)):
            return None
    if os.path.isfile(git_dir):
        git_dir = os.path.join(root, _text(git_dir).removeprefix("gitdir: "))
    if os.path.isfile(pointer := os.path.join(git_dir, "commondir")):
        git_dir = os.path.join(git_dir, _text(pointer))
    return Checkout(root, os.path.realpath(git_dir))


def below(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def respelled(path: str, folder: str) -> str:
    """`path` with `folder` spelled as given, if it lies there. A disk may take any case of a name."""
    start = "/".join(path.split("/")[: folder.count("/") + 1])
    is_same = start != folder and os.path.isdir(start) and os.path.samefile(start, folder)
    return folder + path[len(start) :] if is_same else path


def _text(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read()).rstrip("\r\n")
