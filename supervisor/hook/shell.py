"""The simple commands in a shell script. Nothing is expanded or run."""

import re

_REDIRECT = re.compile(r"<<<|<<-?|&>>?|[<>]&|>>|>\||<>|[<>]")
_PLAIN = re.compile(r"[^\s;&|()<>`$\\'\"]+")


def simple_commands(script: str) -> list[list[str]]:
    """Each command's words, those inside substitutions included. A substitution reads as '$'.

    The text of a here-document or here-string is a last word that starts with '<<'.
    """
    reader = _Reader(script, [])
    reader.script("")
    return reader.commands


class _Reader:
    def __init__(self, text: str, commands: list[list[str]]) -> None:
        self.text, self.at, self.commands = text, 0, commands

    def script(self, closer: str) -> None:
        words = self._new_command()
        documents: list[tuple[list[str], str, bool]] = []
        while self.at < len(self.text):
            char = self.text[self.at]
            if char == closer:
                self.at += 1
                return
            if self._skip("\\\n"):
                continue
            if char == "#":
                self._until("\n")
            elif self._skip("<(") or self._skip(">("):
                self.script(")")
                words.append("$")
            elif redirect := _REDIRECT.match(self.text, self.at):
                self.at = redirect.end()
                while self._skip(" ") or self._skip("\t"):
                    pass
                start, target = self.at, self._word(closer)
                if redirect[0] == "<<<":
                    words.append("<<" + target)
                elif redirect[0].startswith("<<"):
                    documents.append((words, target, self.text[start : self.at] == target))
            elif char in ";&|()\n":
                self.at += 1
                if char == "(":
                    self.script(")")
                while char == "\n" and documents:
                    self._document(*documents.pop(0))
                words = self._new_command()
            elif char.isspace():
                self.at += 1
            else:
                word = self._word(closer)
                if not (word.isdigit() and self.text.startswith(("<", ">"), self.at)):
                    words.append(word)

    def _new_command(self) -> list[str]:
        self.commands.append([])
        return self.commands[-1]

    def _word(self, closer: str) -> str:
        word = ""
        while self.at < len(self.text):
            char = self.text[self.at]
            if char.isspace() or char in ";&|()<>" or char == closer:
                break
            if plain := _PLAIN.match(self.text, self.at):
                word, self.at = word + plain[0], plain.end()
            elif self._skip("'"):
                word += self._until("'")
                self.at += 1
            elif self._skip("$'"):
                while self.at < len(self.text) and not self._skip("'"):
                    self._skip("\\")
                    word += self._next()
            elif self._skip('"'):
                word += self._expanding('"')
            else:
                word += self._piece()
        return word

    def _expanding(self, closer: str) -> str:
        pieces = []
        while self.at < len(self.text) and not (closer and self._skip(closer)):
            pieces.append(self._piece())
        return "".join(pieces)

    def _piece(self) -> str:
        if self._skip("\\"):
            return self._next().strip("\n")
        if self._skip("$(("):
            _Reader(self._until("))"), self.commands)._expanding("")
            self.at += 2
        elif self._skip("$("):
            self.script(")")
        elif self._skip("`"):
            self.script("`")
        else:
            return self._next()
        return "$"

    def _document(self, words: list[str], delimiter: str, expands: bool) -> None:
        lines = []
        while self.at < len(self.text):
            line = self._until("\n")
            self.at += 1
            if line.lstrip("\t") == delimiter:
                break
            lines.append(line)
        words.append("<<" + "\n".join(lines))
        if expands:
            _Reader(words[-1], self.commands)._expanding("")

    def _next(self) -> str:
        self.at += 1
        return self.text[self.at - 1 : self.at]

    def _skip(self, token: str) -> bool:
        found = self.text.startswith(token, self.at)
        self.at += len(token) if found else 0
        return found

    def _until(self, token: str) -> str:
        start, end = self.at, self.text.find(token, self.at)
        self.at = len(self.text) if end < 0 else end
        return self.text[start : self.at]
