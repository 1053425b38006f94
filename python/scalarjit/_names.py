"""The names in a Function's text, and those that cannot simply be replaced by their operands."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Container, Iterator, Mapping, Sequence

COUNT = "_ind.size()"

TOKEN = re.compile(
    r"""(?P<blank>\s+|\\\n|//(?:\\\n|[^\n])*|/\*.*?\*/)
    | (?P<directive>\#(?:\\\n|[^\n])*)
    | R"(?P<mark>[^(\s]*)\(.*?\)(?P=mark)" | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
    | \.?\d(?:[eEpP][+-]|'?\w|\.)*
    | (?P<count>_ind\s*\.\s*size\s*\(\s*\))
    | (?P<name>[^\W\d]\w*)
    | \.\.\. | -> | :: | \+\+ | -- | && | [=!<>]= | .""",
    re.VERBOSE | re.DOTALL,
)
_MACRO = re.compile(r"#\s*define\s+(?P<name>\w+)(?P<parameters>\([^)]*\))?(?P<body>.*)", re.DOTALL)
_BEFORE_VALUES = {"return", "else", "do", "case", "sizeof", "and", "or", "not", "xor"}
_AFTER_DECLARED = {";", ",", "=", ":", "(", ")", "[", "]", "{", "}"}
_CONTROLS = ("if", "for", "while", "switch")
_CLASSES = ("struct", "class", "union", "enum")


def words_of(text: str) -> set[str]:
    """The names in a text's code and directives, and COUNT if it is there."""
    words = set()
    for token in TOKEN.finditer(text):
        if token["directive"]:
            words |= words_of(token[0][1:])
        elif token["name"] or token["count"]:
            words.add(token["name"] or COUNT)
    return words


def names_to_declare(
    body: Sequence[str], preamble: Sequence[str], operands: Mapping[str, str], outputs: Container[str]
) -> set[str]:
    """Errs towards naming one, which costs at most a needless read of an output."""
    macros = [
        macro
        for text in (*body, *preamble)
        for token in TOKEN.finditer(text)
        if token["directive"] and (macro := _MACRO.match(token[0]))
    ]
    names = {
        name for macro in macros for name in words_of(macro["body"]) - words_of(macro["parameters"] or "")
    }
    # A raw array's operand is a name too, so replacing it everywhere changes next to nothing.
    values = {name for name, operand in operands.items() if not operand.startswith("x")}
    for text in body:
        code = [token[0] for token in TOKEN.finditer(text) if token.lastgroup not in ("blank", "directive")]
        names.update(_doubtful(code, operands, values, {macro["name"] for macro in macros}))
    if any("##" in macro["body"] for macro in macros):
        names |= values
    if any(re.search(r"\[\s*=", text) for text in (*body, *(macro["body"] for macro in macros))):
        names |= {name for name in values if name in outputs}  # A lambda would copy the element's pointer.
    return names & (operands.keys() - {COUNT})


@dataclasses.dataclass
class _Level:
    """What is known within one pair of brackets."""

    opener: str = "{"
    keyword: str = ""  # Such as `for` or `struct`, if the brackets belong to one.
    has_only_values: bool = False
    is_in_macro: bool = False
    is_in_value: bool = False  # As after `=`, until the next comma.
    class_word: str = ""  # The `struct` or the like whose body is to come.

    def inner(self, before: str, opener: str, closed: _Level, macros: Container[str]) -> _Level:
        """`closed` is the level that `before` closes, if it is a bracket."""
        keyword = self.class_word if opener == "{" else before if before in _CONTROLS else ""
        if opener == "[":
            has_only_values = before in (")", "]") or (_is_word(before) and before not in ("auto", "const"))
        elif opener == "(":
            follows_captures = before == "]" and not closed.has_only_values
            is_tested = self.keyword in ("if", "while", "switch")
            has_only_values = (self.has_only_values or self.is_in_value or is_tested) and not follows_captures
        else:
            has_only_values = before == "="
        return _Level(
            opener, keyword, has_only_values, self.is_in_macro or (opener == "(" and before in macros)
        )

    def has_value_between(self, before: str, after: str, closed: _Level) -> bool:
        """Whether a name there is surely not being declared."""
        if self.has_only_values or self.is_in_value or not (after in _AFTER_DECLARED or after.isidentifier()):
            return True
        if self.keyword == "enum" or self.opener == "[":
            return False
        if self.keyword in _CONTROLS and after == ")":
            return True
        if self.opener == "(" and not self.keyword and before in ("(", ","):
            return after == "," or before == ","
        if before in (")", "}"):
            return closed.keyword in _CONTROLS if before == ")" else not closed.keyword
        return before not in ("*", "&", "&&", ">", ",", "]", "...")


def _is_word(token: str) -> bool:
    return token.isidentifier() and token not in _BEFORE_VALUES


def _doubtful(
    code: Sequence[str], names: Container[str], values: Container[str], macros: Container[str]
) -> Iterator[str]:
    """The names that the code may declare anew, or give to a macro."""
    levels = [_Level()]
    closed = _Level()
    for before, word, after in zip([";", *code], code, [*code[1:], ";"], strict=False):
        level = levels[-1]
        if word in names and before not in (".", "->", "::"):
            is_sure = level.has_value_between(before, after, closed) and not level.is_in_macro
            if _is_word(before) or (not is_sure and (word in values or level.keyword in _CLASSES)):
                yield word
        elif word in ("(", "[", "{"):
            levels.append(level.inner(before, word, closed, macros))
        elif word in (")", "]", "}") and len(levels) > 1:
            closed = levels.pop()
        elif word in _CLASSES:
            level.class_word = level.class_word or word
        elif word in ("=", "?", "return") and before not in ("operator", "["):
            level.is_in_value = True
        elif word in (",", ";"):
            level.is_in_value = False
            level.class_word = "" if word == ";" else level.class_word
