"""Reading a shell script: its simple commands, and how each character is quoted. Nothing is expanded or run.

The hook imports this on every tool call, so it has plain classes and light imports.
"""

import re

# How a character is quoted.
BARE = "bare"  # outside all quotes
EXPANDING = "expanding"  # in double quotes, or in a here-document that expands variables
SINGLE = "single"  # in single quotes
INERT = "inert"  # in a comment, or behind a backslash
OTHER = "other"  # where no variable expands, or shells differ on how

_REDIRECT = re.compile(r"<<<|<<-?|&>>?|[<>]&|>>|>\||<>|[<>]")
_ENDS_A_WORD = " \t\n;&|()<>"  # other white space, such as U+00A0, is part of a word
_PLAIN = re.compile(rf"[^{_ENDS_A_WORD}`$\\'\"]+")
_BACKQUOTED = re.compile(r"(?:\\.|[^`])*", re.DOTALL)
_WITH_A_WORD = re.compile(r"\w+(:?[-=+?]|[%#])")  # as in ${x:-word}
_ENDS_A_COMPOUND = ("}", "done", "fi", "esac")


class Word:
    def __init__(self, text: str, start: int, end: int, is_computed: bool = False) -> None:
        #: Without its quotes. A substitution reads as '$'.
        self.text = text
        self.start, self.end = start, end
        #: Whether a variable or a substitution supplies some of it.
        self.is_computed = is_computed


class ShellCommand:
    def __init__(self, piped_from: range | None = None) -> None:
        self.words: list[Word] = []
        #: Here-documents and here-strings.
        self.inputs: list[Word] = []
        #: The part of the script whose output may reach it through a pipe.
        self.piped_from = piped_from


class Script:
    def __init__(self, text: str) -> None:
        self.text = text
        #: Those inside substitutions too.
        self.commands: list[ShellCommand] = []
        #: One entry for each character of the text.
        self.quoting = [OTHER] * len(text)
        #: Each here-document, with the line that ends it.
        self.documents: list[tuple[str, Word]] = []
        #: Where the shell calculates, as in $((…)).
        self.arithmetic: list[range] = []
        #: Where a command's output is put in, as by $(…).
        self.substitutions: list[range] = []
        _Reader(self, 0, len(text)).commands()


class _Reader:
    def __init__(self, script: Script, start: int, end: int) -> None:
        self.script, self.text, self.at = script, script.text[:end], start
        self.expansions = 0

    def commands(self, closer: str = "") -> None:
        command, open_cases = self._new_command(), 0
        first = pipeline = self.at
        documents: list[tuple[ShellCommand, str, bool]] = []
        while self.at < len(self.text):
            start, char = self.at, self.text[self.at]
            if char == closer and not open_cases:
                self.at += 1
                return
            if self._skip("\\\n") or self._skip(" ") or self._skip("\t"):
                continue
            if char == "#":
                self._until("\n", INERT)
            elif self._skip("<(") or self._skip(">("):
                self.commands(")")
                command.words.append(Word("$", start, self.at, is_computed=True))
            elif redirect := _REDIRECT.match(self.text, self.at):
                self.at = redirect.end()
                while self._skip(" ") or self._skip("\t"):
                    pass
                target = self._word()
                if redirect[0] == "<<<":
                    command.inputs.append(target)
                elif redirect[0].startswith("<<"):
                    self._mark(target.start, OTHER)
                    documents.append((command, target.text, self.text[target.start : self.at] == target.text))
            elif char in _ENDS_A_WORD:
                if command.words and command.words[0].text in _ENDS_A_COMPOUND:
                    pipeline = first  # it began somewhere since
                awaited = command.piped_from if not command.words and char in "\n&(" else None
                piped_from = self._operator(documents, pipeline) or awaited
                if not piped_from and char != "(":
                    pipeline = self.at
                command = self._new_command(piped_from)
            else:
                word = self._word()
                if all(each.text in ("do", "then", "else", "{") for each in command.words):
                    open_cases = max(0, open_cases + (word.text == "case") - (word.text == "esac"))
                if not (word.text.isdigit() and self.text.startswith(("<", ">"), self.at)):
                    command.words.append(word)

    def _operator(self, documents: list[tuple[ShellCommand, str, bool]], pipeline: int) -> range | None:
        """Reads the operator between two commands. If that is a pipe, returns the span that feeds it."""
        start = self.at
        if self._skip("||"):
            return None
        char = self._next()
        if char == "(":
            self.commands(")")
            if self.text.startswith("((", start) and self.text.endswith("))", 0, self.at):
                self.script.arithmetic.append(range(start, self.at))
        while char == "\n" and documents:
            self._document(*documents.pop(0))
        return range(pipeline, self.at) if char == "|" else None

    def _new_command(self, piped_from: range | None = None) -> ShellCommand:
        self.script.commands.append(ShellCommand(piped_from))
        return self.script.commands[-1]

    def _word(self) -> Word:
        text, start, expansions = "", self.at, self.expansions
        while self.at < len(self.text) and self.text[self.at] not in _ENDS_A_WORD:
            if plain := _PLAIN.match(self.text, self.at):
                text, self.at = text + plain[0], plain.end()
                self._mark(plain.start(), BARE)
            elif self._skip("'"):
                text += self._until("'", SINGLE)
                self._next()
            elif self._skip("$'"):
                self.expansions += 1  # its escapes are not worked out here
                while self.at < len(self.text) and not self._skip("'"):
                    self._skip("\\")
                    text += self._next()
            elif self._skip('"'):
                text += self._expanding('"')
            else:
                text += self._piece(BARE)
        return Word(text, start, self.at, self.expansions > expansions)

    def _expanding(self, closer: str = "") -> str:
        pieces = []
        while self.at < len(self.text) and not (closer and self._skip(closer)):
            pieces.append(self._piece(EXPANDING))
        return "".join(pieces)

    def _piece(self, quoting: str) -> str:
        """Reads one character, escape or substitution."""
        start = self.at
        if self._skip("\\"):
            char = self._next()
            self._mark(start, INERT)
            return char.strip("\n") if quoting == BARE or char in '$`"\\\n' else f"\\{char}"
        self.expansions += self.text[start] in "$`"
        if self._skip("$(("):
            self._arithmetic("()", depth=2)
        elif self._skip("$["):
            self._arithmetic("[]", depth=1)
        elif self._skip("$("):
            self.commands(")")
            self.script.substitutions.append(range(start, self.at))
        elif self._skip("${"):
            return "${" + self._parameter(quoting)
        elif self._skip("`"):
            self._backquoted()
            self.script.substitutions.append(range(start, self.at))
        else:
            self.at += 1
            self._mark(start, quoting)
            return self.text[start]
        return "$"

    def _arithmetic(self, brackets: str, depth: int) -> None:
        start = self.at
        while depth and self.at < len(self.text):
            piece = self._piece(EXPANDING)
            depth += (piece == brackets[0]) - (piece == brackets[1])
        self.script.arithmetic.append(range(start, self.at))

    def _parameter(self, quoting: str) -> str:
        text, start, depth = "", self.at, 1
        while depth and self.at < len(self.text):
            if self._skip('"'):
                text += self._expanding('"')
            elif quoting == BARE and self._skip("'"):
                text += self._until("'", SINGLE)
                self._next()
            else:
                depth += (self.text[self.at] == "{") - (self.text[self.at] == "}")
                text += self._piece(quoting)
        if re.match(r"[#!]?\w+(\[|:[^-=+?])", text):  # bash's ${x[1]} and ${x:1}
            self.script.arithmetic.append(range(start, self.at))
        elif not _WITH_A_WORD.match(text) or "'" in self.text[start : self.at]:
            self._mark(start, OTHER)
        return text

    def _backquoted(self) -> None:
        inside = _BACKQUOTED.match(self.text, self.at)
        assert inside
        _Reader(self.script, self.at, inside.end()).commands()
        self.at = inside.end()
        if "\\" in inside[0]:  # the shell takes some away before it reads the commands
            self._mark(inside.start(), OTHER)
        self._next()

    def _document(self, command: ShellCommand, delimiter: str, expands: bool) -> None:
        start = end = self.at
        while self.at < len(self.text):
            line = self._until("\n", OTHER)
            self._next()
            if line.lstrip("\t") == delimiter:
                break
            end = self.at
        command.inputs.append(Word(self.text[start:end], start, end, is_computed=expands))
        self.script.documents.append((delimiter, command.inputs[-1]))
        if expands:
            _Reader(self.script, start, end)._expanding()

    def _mark(self, start: int, quoting: str) -> None:
        """Records how all that was read since `start` is quoted."""
        self.script.quoting[start : self.at] = [quoting] * (self.at - start)

    def _next(self) -> str:
        char = self.text[self.at : self.at + 1]
        self.at += len(char)
        return char

    def _skip(self, token: str) -> bool:
        found = self.text.startswith(token, self.at)
        self.at += len(token) if found else 0
        return found

    def _until(self, token: str, quoting: str) -> str:
        start, end = self.at, self.text.find(token, self.at)
        self.at = len(self.text) if end < 0 else end
        self._mark(start, quoting)
        return self.text[start : self.at]
