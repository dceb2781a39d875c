"""Finding a git command that writes. One that is not known to only read counts as writing."""

import re

from supervisor.config.shell import Script, ShellCommand


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_READS = _set("""annotate blame cat-file check-attr check-ignore check-mailmap check-ref-format cherry
    count-objects describe diff diff-files diff-index diff-tree for-each-ref grep help log ls-files ls-remote
    ls-tree merge-base name-rev range-diff rev-list rev-parse shortlog show show-branch show-ref status var
    verify-commit verify-tag version whatchanged""")
#: The actions that read; '' stands for none.
_READING_ACTIONS = {
    "stash": ("list", "show"),
    "worktree": ("list",),
    "remote": ("", "show", "get-url"),
    "submodule": ("", "status", "summary"),
    "notes": ("", "list", "show"),
    "sparse-checkout": ("list",),
    "bisect": ("log",),
    "lfs": ("ls-files", "status", "env", "version"),
}
_LISTS = _set("-l --list --contains --no-contains --merged --no-merged --points-at")
_SHOWS = _LISTS | _set("""--all --remotes --verbose --show-current --sort --format --color --no-color --column
    --no-column --abbrev --no-abbrev --ignore-case""")
_CONFIG_WRITES = _set("--unset --unset-all --add --replace-all --rename-section --remove-section --edit -e")
_GLOBAL_VALUES = _set("-C -c --git-dir --work-tree --namespace --config-env --attr-source")
_KEYWORDS = _set("! { if then elif else while until do coproc")
#: Programs that run the rest of their arguments.
_WRAPPERS = _set("""env command builtin exec time timeout nice ionice nohup setsid stdbuf sudo doas xargs
    watch flock find parallel""")
_SHELLS = _set("sh bash zsh dash ksh")


def judge_command(script: str) -> str | None:
    """Why a sub-agent may not run this script, or None if it may."""
    if (found := writing_git(script)) is None:
        return None
    return (
        f"`git {found}` can change the index, refs or files that other agents are using. You may run git "
        "commands that only read, such as status, diff, log, show and blame. Change files with Edit or "
        "Write, and leave staging and committing to the main conversation."
    )


def writing_git(script: str) -> str | None:
    return next(filter(None, map(_in_command, map(_words, Script(script).commands))), None)


def _words(command: ShellCommand) -> list[str]:
    """A command's words. A here-document or here-string comes last, as one that starts with '<<'."""
    return [word.text for word in command.words] + [f"<<{word.text}" for word in command.inputs]


def _in_command(words: list[str]) -> str | None:
    if words[:1] == ["function"]:
        words = words[2:]
    while words and (words[0] in _KEYWORDS or re.match(r"\w+\+?=|<<", words[0])):
        words = words[1:]
    if not words:
        return None
    program, rest = _name(words[0]), words[1:]
    if program == "git":
        return _in_git([word for word in rest if not word.startswith("<<")])
    if program == "eval":
        return writing_git(" ".join(rest))
    if program in _SHELLS:
        flag = next((at for at, word in enumerate(rest) if re.fullmatch(r"-[a-z]*c[a-z]*", word)), None)
        if flag is None:
            return writing_git("\n".join(word[2:] for word in rest if word.startswith("<<")))
        return writing_git(next((word for word in rest[flag:] if not word.startswith("-")), ""))
    if program in _WRAPPERS and not (program == "command" and rest[:1] in (["-v"], ["-V"])):
        return _in_wrapper(program, rest)
    return None


def _in_wrapper(program: str, words: list[str]) -> str | None:
    if program == "find":
        starts = [at + 1 for at, word in enumerate(words) if word in ("-exec", "-execdir", "-ok", "-okdir")]
        return next(filter(None, (_in_command(words[at:]) for at in starts)), None)
    skip = program in ("timeout", "flock")  # their first operand is no command
    for at, word in enumerate(words):
        after_option = at > 0 and words[at - 1].startswith("-")
        if word.startswith("-") or re.match(r"\w+=|\d", word):
            skip = skip and not word[0].isdigit()
        elif found := writing_git(word) if " " in word else _in_command(words[at:]):
            return found
        elif _name(word) == "git" or not (after_option or skip):
            return None
        elif not after_option:
            skip = False
    return None


def _name(program: str) -> str:
    return program.rpartition("/")[2]


def _in_git(words: list[str]) -> str | None:
    while words and words[0].startswith("-"):
        if words[0] in ("-h", "--help", "--version"):
            return None
        words = words[2 if words[0] in _GLOBAL_VALUES else 1 :]
    return words[0] if words and not _only_reads(words[0], words[1:]) else None


def _only_reads(command: str, arguments: list[str]) -> bool:
    if command in _READS or arguments in (["-h"], ["--help"]):
        return True
    options: set[str] = set()
    operands = []
    for at, word in enumerate(arguments):
        if at > 0 and arguments[at - 1] in ("--sort", "--format", "--file", "--type", "--default"):
            continue
        if word.startswith("-"):
            options.add(word.partition("=")[0])
        else:
            operands.append(word)
    action = operands[0] if operands else ""
    if command in _READING_ACTIONS:
        first = arguments[0] if command == "stash" and arguments else action  # `stash -m list` writes
        return first in _READING_ACTIONS[command]
    if command in ("branch", "tag"):
        short = r"-[arvil]+" if command == "branch" else r"-[il]+|-n\d*"
        harmless = all(option in _SHOWS or re.fullmatch(short, option) for option in options)
        return harmless and (not operands or bool(options & _LISTS))
    if command == "config":
        gets = action in ("get", "list") or any(option.startswith("--get") for option in options)
        return not options & _CONFIG_WRITES and (gets or (len(operands) <= 1 and action != "edit"))
    if command == "reflog":
        return action not in ("expire", "delete", "drop", "write")
    if command == "symbolic-ref":
        return len(operands) == 1 and options <= {"--short", "-q", "--quiet"}
    if command == "apply":
        return "--apply" not in options and bool(options & {"--check", "--stat", "--numstat", "--summary"})
    if command == "hash-object":
        return "-w" not in options
    return False
