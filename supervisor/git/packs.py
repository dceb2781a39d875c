"""Carrying objects from one repository to another, as a stream."""

import contextlib
import itertools
import subprocess
from collections.abc import Generator, Iterable, Iterator

from supervisor.git.command import Git, GitError
from supervisor.processes.plain import Completed

CHUNK_BYTES = 1 << 20
#: With fewer objects than this, a pack is stored as loose ones, as `git fetch` does.
_FEW = 100


def present(git: Git, ids: Iterable[str]) -> list[str]:
    """Those of these objects that the repository has."""
    asked = "".join(f"{name}\n" for name in ids).encode()
    answer = git.offline().text("cat-file", "--batch-check=%(objectname)", stdin=asked) if asked else ""
    return [line for line in answer.split("\n") if line.isalnum()]


def pack(
    git: Git, wanted: Iterable[str], held: Iterable[str], roots: Iterable[str] = ()
) -> Generator[bytes, None, None]:
    """All that `wanted` reach and `held` do not. The receiver's history ends at the commits `roots`."""
    lines = [*(f"--shallow {name}" for name in roots), *wanted, *(f"^{name}" for name in held)]
    # --shallow leaves out the files of every held commit, and not only those of an ancestor.
    flags = ("--revs", "--thin", "--shallow", "--delta-base-offset", "--quiet", "--stdout")
    with _running(git, "pack-objects", *flags) as process:
        assert process.stdout
        _feed(process, ["".join(f"{line}\n" for line in lines).encode()])
        while chunk := process.stdout.read(CHUNK_BYTES):
            yield chunk


def unpack(git: Git, chunks: Iterator[bytes], strict: bool = False) -> None:
    """With `strict`, it refuses objects that are malformed or unsafe, or that name a missing one."""
    first = next(chunks)
    is_small = int.from_bytes(first[8:12]) < _FEW
    args = ("unpack-objects", "-q") if is_small else ("index-pack", "--stdin", "--fix-thin")
    with _running(git, *args, *(["--strict"] if strict else [])) as process:
        _feed(process, itertools.chain([first], chunks))


def _feed(process: "subprocess.Popen[bytes]", chunks: Iterable[bytes]) -> None:
    assert process.stdin
    with contextlib.suppress(BrokenPipeError), process.stdin:  # its exit status says why
        for chunk in chunks:
            process.stdin.write(chunk)


@contextlib.contextmanager
def _running(git: Git, *args: str) -> Iterator["subprocess.Popen[bytes]"]:
    with git.serve(*args) as process:
        assert process.stderr
        try:
            yield process
        except BaseException:
            process.kill()
            raise
        complaints = process.stderr.read()
    if process.returncode:
        raise GitError(f"git {args[0]} failed: {Completed(process.returncode, b'', complaints).complaint}")
