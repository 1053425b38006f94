"""The package's exceptions."""

import enum
from typing import Any


class ErrorCode(enum.IntEnum):
    """The kind of a failure, with the names and values that it has in C++."""

    __module__ = "scalarjit"

    invalid_argument = 1
    shape = 2
    type = 3
    alignment = 4
    overlap = 5
    overlap_undecided = 6
    limit = 7
    compile = 8
    cache_miss = 9
    unavailable = 10
    driver = 11
    out_of_memory = 12
    io = 13
    index = 14


class Error(Exception):
    """Whatever scalarjit raises. All but a CompileError are also the built-in exception that fits."""

    __module__ = "scalarjit"

    code: ErrorCode
    operand: int | None = None
    """The position of the array that it is about: among a call's arguments, or in a batch's item."""
    file: str | None = None
    """The text that it is about, such as "operation" or "preamble", or an included file's path."""
    line: int | None = None
    column: int | None = None
    """These count from 1."""


class CompileError(Error):
    """An expression does not compile. The message shows the offending line, with a caret."""

    __module__ = "scalarjit"

    code = ErrorCode.compile
    log: str
    """The compiler's whole output. Empty if the fault was found before compiling."""
    source: str
    """The text that was rejected."""

    def __init__(self, message: str, log: str = "", source: str = "") -> None:
        super().__init__(message)
        self.log = log
        self.source = source


def _reduce(raised: Error) -> Any:
    return error, (raised.code, *raised.args), raised.__dict__


def _also(builtin: type[Exception]) -> type[Error]:
    """It takes the built-in's name, so that a traceback says what to catch."""
    return type(builtin.__name__, (Error, builtin), {"__module__": "builtins", "__reduce__": _reduce})


_VALUE_ERROR, _RUNTIME_ERROR = _also(ValueError), _also(RuntimeError)
_CLASSES = {
    ErrorCode.invalid_argument: _VALUE_ERROR,
    ErrorCode.shape: _VALUE_ERROR,
    ErrorCode.type: _also(TypeError),
    ErrorCode.alignment: _VALUE_ERROR,
    ErrorCode.overlap: _VALUE_ERROR,
    ErrorCode.overlap_undecided: _VALUE_ERROR,
    ErrorCode.limit: _VALUE_ERROR,
    ErrorCode.out_of_memory: _also(MemoryError),
    ErrorCode.index: _also(IndexError),
}


def error(code: int, message: str, operand: int | None = None) -> Error:
    """The exception to raise for a code."""
    raised = _CLASSES.get(ErrorCode(code), _RUNTIME_ERROR)(message)
    raised.code, raised.operand = ErrorCode(code), operand
    return raised


def value_error(message: str, operand: int | None = None) -> Error:
    return error(ErrorCode.invalid_argument, message, operand)


def type_error(message: str, operand: int | None = None) -> Error:
    return error(ErrorCode.type, message, operand)
