"""The names in a Function's text, and those that cannot simply be replaced by their operands."""

from __future__ import annotations

import dataclasses
import itertools
import re
from collections.abc import Container, Iterator, Mapping, Sequence

COUNT = "_ind.size()"

TOKEN = re.compile(
    r"""(?P<blank>\s+|//(?:\\\n|[^\n])*|/\*.*?\*/)
    | (?P<directive>\#(?:\\\n|[^\n])*)
    | R"(?P<mark>[^(\s]*)\(.*?\)(?P=mark)" | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
    | \.?\d(?:[eEpP][+-]|'?\w|\.)*
    | (?P<count>_ind\s*\.\s*size\s*\(\s*\))
    | (?P<name>[^\W\d]\w*)
    | -> | :: | \+\+ | -- | && | [=!<>]= | .""",
    re.VERBOSE | re.DOTALL,
)
_MACRO = re.compile(r"#\s*define\s+(?P<name>\w+)(?P<parameters>\([^)]*\))?(?P<body>.*)", re.DOTALL)
_BEFORE_VALUES = {"return", "else", "do", "case", "sizeof", "and", "or", "not", "xor"}
_SIGNS = ("*", "&", "&&")


def words_of(text: str) -> set[str]:
    """The names in a text's code and directives, and COUNT if it is there."""
    words = set()
    for token in TOKEN.finditer(text):
        if token["directive"]:
            words |= words_of(token[0][1:])
        elif token["name"] or token["count"]:
            words.add(token["name"] or COUNT)
    return words


def names_to_declare(body: Sequence[str], preamble: Sequence[str], operands: Mapping[str, str]) -> set[str]:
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
    for text in body:
        code = [token[0] for token in TOKEN.finditer(text) if token.lastgroup not in ("blank", "directive")]
        names.update(_maybe_declared(code, operands))
        # A macro may do anything with a name, and [=] would copy an element's pointer. A raw array is safe.
        sheltered = _in_macro_or_copying_lambda(code, {macro["name"] for macro in macros})
        names.update(name for name in sheltered if not operands.get(name, "").startswith("x"))
    return names & (operands.keys() - {COUNT})


def _in_macro_or_copying_lambda(code: Sequence[str], macros: Container[str]) -> Iterator[str]:
    sheltering = [False]
    awaits_body = False
    for before, word in itertools.pairwise(["", *code]):
        awaits_body |= (before, word) == ("[", "=")
        if word in ("(", "{"):
            sheltering.append(sheltering[-1] or (before in macros if word == "(" else awaits_body))
            awaits_body &= word == "("
        elif word in (")", "}") and len(sheltering) > 1:
            sheltering.pop()
        elif sheltering[-1]:
            yield word


@dataclasses.dataclass
class _Level:
    """What is known within one pair of brackets."""

    opener: str = "{"
    keyword: str = ""  # Such as `for`, before the opener.
    lists_names: bool = False  # As an enum, a structured binding and a lambda's captures do.
    may_declare: bool = True
    # The statement so far, less what is in brackets.
    head: list[str] = dataclasses.field(default_factory=list)
    # The names that are declared if a function's body follows.
    parameters: list[str] = dataclasses.field(default_factory=list)

    def awaits_name(self, names: Container[str]) -> bool:
        """Whether the statement may start with a type, and has come to the name of a declarator."""
        first, second, *_ = [*self.head[:2], "", ""]
        if not self.may_declare or not first.isidentifier() or first in _BEFORE_VALUES or first in names:
            return False
        if not (second.isidentifier() or second in (*_SIGNS, "<", "::", "{") or first == "decltype"):
            return False
        declarator = itertools.takewhile(lambda word: word != ",", reversed(self.head))
        return not any(word in ("=", ":") for word in declarator)

    def inner(self, before: str, opener: str) -> _Level:
        follows_value = before in (")", "]") or (before.isidentifier() and before not in _BEFORE_VALUES)
        captures_or_binds = opener == "[" and (not follows_value or before in ("auto", "const"))
        keyword = before if before in ("for", "if", "while", "switch") else ""
        lists_names = captures_or_binds or (opener == "{" and "enum" in self.head[:2])
        return _Level(opener, keyword, lists_names, may_declare=opener == "{" or bool(keyword))


def _maybe_declared(code: Sequence[str], names: Container[str]) -> Iterator[str]:
    levels = [_Level()]
    for before, word, after in zip([";", *code], code, [*code[1:], ""], strict=False):
        level = levels[-1]
        if word in names and before not in (".", "->", "::"):
            follows_sign = before in (*_SIGNS, ">")
            if (
                (before.isidentifier() and before not in _BEFORE_VALUES)
                or ((follows_sign or before == ",") and after == "=")
                or (level.lists_names and before in ("[", "{", ",", "&"))
                or level.awaits_name(names)
            ):
                yield word
            elif follows_sign and not level.keyword:
                level.parameters.append(word)

        if word in (")", "]", "}") and len(levels) > 1:
            levels.pop()
            if word == ")" and after in ("{", "->", "const", "mutable", "noexcept"):
                yield from level.parameters
            outer = levels[-1].head
            is_block = (
                word == "}" and after != "," and not {"=", "struct", "class", "union", "enum"} & {*outer}
            )
            if is_block or level.keyword:
                outer.clear()
        elif word in (";", "else"):
            level.head.clear()
            level.may_declare = level.opener == "{"
        else:
            level.head.append(word)
            if word in ("(", "[", "{"):
                levels.append(level.inner(before, word))
