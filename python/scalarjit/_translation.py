"""From a Function's text, which has names, to a Kernel's, which has x0 and s0, and back for errors.

A mention of a parameter becomes its operand, so that the library sees the text that a person would have
written for it. Where that could change the text's meaning, the name is declared before the text instead, and
the compiler sorts out the scopes.
"""

import bisect
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from ._errors import CompileError, Error, value_error
from ._names import COUNT, TOKEN, names_to_declare, words_of

_OPERAND = re.compile(r"\b[xs]\d+\b")
_PLACE = re.compile(
    r"(?:line (?P<line>\d+) of the (?P<part>expression|preamble)|(?P<short>expression|preamble):(?P<at>\d+))"
    r": (?:error: )?(?P<reason>.*?)\n  (?P<shown>[^\n]*)\n  (?P<indent>[ \t]*)\^",
    re.DOTALL,
)
_LINE = re.compile(r"line (\d+) of the (expression|preamble)")
_EXAMPLE = re.compile(r"(?<=as in |ch as )'\*x0 = (\*x1|reduce_sum\(\*x1\))'")


class Text(NamedTuple):
    """One of the user's texts, with the argument's name. The package's own glue has none."""

    origin: str
    content: str


class Translation:
    """`operands` gives each name's replacement: `*x0` for an element, `x0` for a raw array, or `s0`."""

    def __init__(
        self,
        body: Sequence[Text],
        preamble: Sequence[Text],
        operands: Mapping[str, str],
        outputs: Container[str],
    ) -> None:
        self._operands = operands
        self._words = {word for text in (*body, *preamble) for word in words_of(text.content)}
        self._declared = names_to_declare(
            [text.content for text in body], [text.content for text in preamble], operands, outputs
        )
        if any("##" in text.content for text in (*body, *preamble)):
            for word in sorted(filter(_OPERAND.fullmatch, self._words)):
                raise value_error(f"a text that pastes names with ## cannot have one like {word}; rename it")
        declarations = ""
        for name in sorted(self._declared):
            is_value = name not in outputs and not operands[name].startswith("x")
            declarations += (
                f"{'const auto' if is_value else 'auto&&'} {self._unclaimed(name)} = {operands[name]};\n"
            )
        self._places: dict[str, list[tuple[int, Text, int]]] = {}
        self._texts: dict[str, str] = {}
        self.expression = self._join("expression", [Text("", declarations), *body])
        self.preamble = self._join("preamble", preamble)

    def reword(self, raised: Error) -> Error:
        """The same error, in the user's names and lines."""
        message = str(raised)
        place = _PLACE.search(message) if isinstance(raised, CompileError) else None
        if place is None:
            message = self._in_names(_LINE.sub(self._users_line, message))
        else:
            located = self._locate(place)
            message = message[: place.start()] + located + self._in_names(message[place.end() :])
        raised.args = (message,)
        return raised

    def _unclaimed(self, name: str) -> str:
        """The user's own x0 must not hide the library's."""
        if _OPERAND.fullmatch(name):
            while name in self._words:
                name += "_"
        return name

    def _join(self, part: str, texts: Sequence[Text]) -> str:
        joined = ""
        places = self._places[part] = []
        for text in texts:
            pieces = self._pieces(text.content, part == "expression") if text.origin else [(0, text.content)]
            for offset, piece in pieces:
                places.append((len(joined), text, offset))
                joined += piece
        self._texts[part] = joined
        return joined

    def _pieces(self, content: str, has_parameters: bool) -> Iterator[tuple[int, str]]:
        tokens = [*TOKEN.finditer(content)]
        code = ["", *(token[0] for token in tokens if not token["blank"]), ""]
        at = 0
        for token in tokens:
            piece = token[0]
            at += not token["blank"]
            if token["directive"]:
                piece = "#" + "".join(inner for _, inner in self._pieces(piece[1:], False))
            elif token["count"]:
                piece = self._operands[COUNT]
            elif token["name"]:
                operand = self._operand_for(*code[at - 1 : at + 2]) if has_parameters else None
                piece = operand or self._unclaimed(piece)
                if operand and code[at - 1] == "/" and content[token.start() - 1] != " ":
                    piece = " " + piece  # Or it would open a comment.
            yield token.start(), piece

    def _operand_for(self, before: str, name: str, after: str) -> str | None:
        operand = self._operands.get(name)
        if operand is None or name in self._declared or before in (".", "->", "::") or after == "::":
            return None
        if after == "(" and not operand.startswith("x"):
            return None  # A function of the same name, as in max(x, max).
        if operand.startswith("*") and after in (".", "->", "[", "++", "--"):
            return f"({operand})"
        return operand

    def _in_names(self, message: str) -> str:
        # The operands of the library's examples are not this call's.
        message = _EXAMPLE.sub(lambda found: f"'y = {found[1].replace('*x1', 'x')}'", message)
        names = {operand.lstrip("*"): name for name, operand in self._operands.items()}
        names |= {self._unclaimed(word): word for word in self._words if _OPERAND.fullmatch(word)}
        return re.sub(r"(?:\*|scalar )?\b([xs]\d+_*)\b", lambda found: names.get(found[1], found[0]), message)

    def _origin_of(self, part: str, line: int, column: int) -> tuple[Text, int] | None:
        """The user's text and the offset in it. The glue belongs to the nearest of their tokens."""
        target = sum(len(before) + 1 for before in self._texts[part].split("\n")[: line - 1]) + column
        places = [place for place in self._places[part] if place[1].origin]
        nearest = max(bisect.bisect(places, target, key=lambda place: place[0]) - 1, 0)
        return places[nearest][1:] if places else None

    def _users_line(self, found: re.Match[str]) -> str:
        origin = self._origin_of(found[2], int(found[1]), 0)
        return found[0] if origin is None else _line_of(*origin)

    def _locate(self, fault: re.Match[str]) -> str:
        part, reason = fault["part"] or fault["short"], self._in_names(fault["reason"])
        line = int(fault["line"] or fault["at"])
        # Of a very long line, only a part is shown.
        column = max(self._texts[part].split("\n")[:line][-1].find(fault["shown"]), 0) + len(fault["indent"])
        origin = self._origin_of(part, line, column)
        if origin is None:
            return reason
        text, offset = origin
        start = text.content.rfind("\n", 0, offset) + 1
        shown = text.content[start:].partition("\n")[0]
        caret = re.sub(r"[^\t]", " ", text.content[start:offset]) + "^"
        return f"{_line_of(text, offset)}: {reason}\n  {shown}\n  {caret}"


def _line_of(text: Text, offset: int) -> str:
    number = text.content.count("\n", 0, offset) + 1
    return f"line {number} of the {text.origin}"
