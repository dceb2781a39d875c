"""The one place that builds git command lines."""

import fcntl
import os
import select
import subprocess
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from supervisor.errors import SuperviseError
from supervisor.processes.plain import Completed, run_plain

# A hook that calls us sets these, and they would aim git at the wrong repository.
_INHERITED = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "PREFIX", "NAMESPACE", "IMPLICIT_WORK_TREE"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "SHALLOW_FILE"),
        *("GRAFT_FILE", "CONFIG", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS"),
        *("LITERAL_PATHSPECS", "ATTR_SOURCE"),
    )
)
_SETTINGS = (
    "core.hooksPath=/dev/null",  # a hook could change or veto what was checked
    "core.fsmonitor=false",  # a stale monitor hides changes
    "core.warnAmbiguousRefs=false",
    "gc.auto=0",  # no background process may outlive us
    "maintenance.auto=false",
)
_VARIABLES = {
    "GIT_LITERAL_PATHSPECS": "1",  # ':x' and 'app/[id]' are file names
    "GIT_NO_REPLACE_OBJECTS": "1",  # `git replace` hides changes
    "GIT_OPTIONAL_LOCKS": "0",  # status must not rewrite the user's index
    "GIT_TERMINAL_PROMPT": "0",
}
_PRIVATE_SETTINGS = (
    # The index is ours and the tree is whole, whatever the user's checkout does.
    "core.sparseCheckout=false",
    "index.sparse=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "index.version=2",  # the one that every git library reads
    "core.safecrlf=false",
    "submodule.recurse=false",
)
_CHUNK_BYTES = 1 << 16
_PIPE_BYTES = 1 << 20


class GitError(SuperviseError):
    """git failed, or could not give the answer that was asked for."""


def clean_environment() -> dict[str, str]:
    """This process's environment, less what ties git to one repository."""
    return {name: value for name, value in os.environ.items() if name not in _INHERITED}


def hooks_off(keys: Iterable[str]) -> dict[str, str]:
    """Turns off the hooks that these keys define. Since 2.54 git runs them, whatever core.hooksPath says."""
    hooks = (key.removesuffix(".event") for key in keys if key.startswith("hook.") and key.endswith(".event"))
    return {f"{hook}.enabled": "false" for hook in hooks}


def join_z(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def split_z(output: bytes) -> list[str]:
    items = os.fsdecode(output).split("\0")
    items.pop()
    return items


class Running:
    """A git command that only reads, and works beside us until its answer is asked for.

    It needs no thread, which would wait for the interpreter's lock at each read of the pipe.
    """

    def __init__(self, name: str, process: "subprocess.Popen[bytes]") -> None:
        self._name = name
        self._process = process
        assert process.stdout
        self._output = select.poll()
        self._output.register(process.stdout, select.POLLIN)
        # With room for a long answer, git need not wait for us. Only Linux has the setting.
        with suppress(AttributeError, OSError):
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def has_answered(self) -> bool:
        """Whether it has begun to write, or has ended."""
        return self._process.returncode is not None or bool(self._output.poll(0))

    @cached_property
    def paths(self) -> list[str]:
        """Its answer, once it has ended."""
        output, complaints = self._process.communicate()
        if status := self._process.returncode:
            raise GitError(f"git {self._name} failed: {Completed(status, b'', complaints).complaint}")
        return split_z(output)

    def close(self) -> None:
        """Ends the command, unless it has ended."""
        with self._process:
            self._process.kill()


class Git:
    """git, aimed at one directory. An exit status that the caller did not expect raises GitError."""

    def __init__(
        self, cwd: Path, settings: tuple[str, ...] = _SETTINGS, environment: Mapping[str, str] | None = None
    ) -> None:
        self.cwd = cwd
        self.settings = settings
        self.environment = clean_environment() | _VARIABLES if environment is None else environment

    def at(self, cwd: Path) -> "Git":
        return Git(cwd, self.settings, self.environment)

    def using(self, *settings: str, **variables: str) -> "Git":
        return Git(self.cwd, self.settings + settings, {**self.environment, **variables})

    def without_hooks(self) -> "Git":
        """This git with the hooks that the configuration defines turned off too."""
        keys = self.paths("config", "-z", "--name-only", "--get-regexp", r"^hook\.", ok=(0, 1))
        return self.configured(hooks_off(keys))

    def configured(self, settings: Mapping[str, str]) -> "Git":
        """This git with more settings, passed as variables.

        It is for keys that hold a name of the user's, which `-c` would split at an equals sign.
        """
        first = int(self.environment.get("GIT_CONFIG_COUNT") or 0)
        variables: dict[str, str] = {}
        for number, (key, value) in enumerate(settings.items(), first):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return self.using(**variables, GIT_CONFIG_COUNT=str(first + len(settings))) if settings else self

    def offline(self) -> "Git":
        """git that fails where a partial clone would fetch. Older versions know only the first variable."""
        return self.using(GIT_ALLOW_PROTOCOL="", GIT_NO_LAZY_FETCH="1")

    def with_index(self, index: Path) -> "Git":
        return self.using(*_PRIVATE_SETTINGS, GIT_INDEX_FILE=str(index))

    def attempt(self, *args: str, stdin: bytes = b"", timeout: float | None = None) -> Completed:
        try:
            return run_plain(self._argv(args), self.cwd, self.environment, stdin, timeout)
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise GitError("git is not on PATH", "install git 2.38 or later") from None

    def run(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        result = self.attempt(*args, stdin=stdin)
        if result.status not in ok:
            raise GitError(f"git {args[0]} failed: {result.complaint}")
        return result.stdout

    def text(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def paths(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> list[str]:
        """The output of a command that was given `-z`."""
        return split_z(self.run(*args, stdin=stdin, ok=ok))

    def stream(self, *args: str) -> Generator[bytes, None, None]:
        """The command's output in chunks, as it comes. Closing the generator ends the command."""
        import tempfile  # here, since the hook loads this module and has no use for it

        # Complaints go to a file: git would stall on a second pipe that nobody reads.
        with tempfile.TemporaryFile() as complaints:
            with self._start(args, subprocess.DEVNULL, complaints.fileno()) as process:
                assert process.stdout
                try:
                    while chunk := process.stdout.read(_CHUNK_BYTES):
                        yield chunk
                except BaseException:
                    process.kill()
                    raise
            if process.returncode != 0:
                complaints.seek(0)
                result = Completed(process.returncode, b"", complaints.read())
                raise GitError(f"git {args[0]} failed: {result.complaint}")

    def begin(self, *args: str) -> "Running":
        """Starts a command that was given `-z`, and returns while it works."""
        return Running(args[0], self._start(args, subprocess.DEVNULL, subprocess.PIPE))

    def serve(self, *args: str) -> "subprocess.Popen[bytes]":
        """Starts a command that answers request after request, and ends when its input closes."""
        return self._start(args, subprocess.PIPE, subprocess.PIPE)

    def _start(self, args: Sequence[str], stdin: int, stderr: int) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            self._argv(args),
            cwd=self.cwd,
            env=self.environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        )

    def _argv(self, args: Sequence[str]) -> list[str]:
        return ["git", *(word for setting in self.settings for word in ("-c", setting)), *args]
