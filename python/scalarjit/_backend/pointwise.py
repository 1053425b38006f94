"""Operations on each element. A formula has the arguments by their names in the schema, each as a `T`."""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from .builder import Builder, cpp_name
from .sizes import is_symbolic
from .table import ROWS, operations
from .tensors import Tensor

Formula = str | Callable[[Any], str]

_SQRT_HALF, _SQRT_2_BY_PI = "T(M_SQRT1_2)", "T(M_SQRT1_2 * M_2_SQRTPI)"
_GELU_TANH = f"T t = tanh({_SQRT_2_BY_PI} * fma(T(0.044715), self * self * self, self));"
_FUNCTIONS = """sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh
    asinh acosh atanh erf erfc erfinv lgamma sigmoid"""
_ERFC = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)
_POWERS: dict[object, str] = {
    1: "self",
    2: "self * self",
    3: "self * self * self",
    0.5: "sqrt(self)",
    -0.5: "rsqrt(self)",
    -1: "1 / self",
    -2: "1 / (self * self)",
}


def _for_floats(formula: str, otherwise: str) -> Formula:
    return lambda call: formula if call.is_float else otherwise


def _divide(call: Any) -> str:
    mode = getattr(call, "rounding_mode", None)
    if mode == "floor":
        return "floor_div(self, other)"
    if not call.is_float:
        return "other == 0 ? 0 : other == -1 ? -self : self / other"
    # PyTorch's own kernels multiply by a number's reciprocal on a GPU.
    quotient = "self * (1 / other)" if call.on_gpu and not isinstance(call.other, Tensor) else "self / other"
    return f"trunc({call.narrow}({quotient}))" if mode == "trunc" else quotient


def _power(call: Any) -> str:
    if not call.is_float:
        return "ipow(self, exponent)"
    return _POWERS.get(None if isinstance(call.exponent, Tensor) else call.exponent, "pow(self, exponent)")


def _clamp(call: Any) -> str:
    low = "self" if getattr(call, "min", None) is None else "maximum(self, min)"
    return low if getattr(call, "max", None) is None else f"minimum({low}, max)"


def _normal_distribution(call: Any) -> str:
    """It defines `below`, the probability, and `bell`, the density without its factor."""
    if not call.on_gpu or call.bits > 16:
        return f"""T bell = exp(T(-0.5) * self * self);
            T below = T(0.5) * (1 + erf(self * {_SQRT_HALF}));"""
    # Formula 7.1.26 of Abramowitz and Stegun takes half the instructions. Its error of 1e-7 is rounded away.
    series = functools.reduce(lambda sum, term: f"fma({sum}, t, {term / 2}f)", _ERFC[1:], f"{_ERFC[0] / 2}f")
    return f"""T bell = exp2(T(-0.5 * M_LOG2E) * self * self);
        T t = __fdividef(1.0f, fma(fabs(self), T(0.3275911 * M_SQRT1_2), 1.0f));
        T tail = {series} * t * bell;
        T below = self < 0 ? tail : 1 - tail;"""


def _gelu(call: Any) -> str:
    if call.approximate == "tanh":
        return f"{_GELU_TANH} T(0.5) * self * (1 + t)"
    return f"{_normal_distribution(call)} self * below"


def _gelu_backward(call: Any) -> str:
    if call.approximate == "tanh":
        slope = f"fma(-t, t, T(1)) * fma(3 * T(0.044715) * {_SQRT_2_BY_PI}, self * self, {_SQRT_2_BY_PI})"
        return f"{_GELU_TANH} T(0.5) * grad_output * fma(self, {slope}, 1 + t)"
    return f"{_normal_distribution(call)} grad_output * fma(self * bell, T(0.5) * {_SQRT_2_BY_PI}, below)"


# These work in their result's type.
_ARITHMETIC: dict[str, Formula] = {
    "add": "self + alpha * other",
    "sub": "self - alpha * other",
    "rsub": "other - alpha * self",
    "mul": "self * other",
    "div true_divide prims::div": _divide,
    "floor_divide": "floor_div(self, other)",
    "remainder": "floor_mod(self, other)",
    "fmod": _for_floats("fmod(self, other)", "other == 0 || other == -1 ? 0 : self % other"),
    "pow": _power,
    "neg": "-self",
    "abs": _for_floats("fabs(self)", "self < 0 ? -self : self"),
    "sign sgn": "(self > 0) - (self < 0)",
    "reciprocal": "1 / self",
    "clamp clamp_min clamp_max": _clamp,
    "where.self": "condition ? self : other",
    "masked_fill": "mask ? value : self",
    "round.default": _for_floats("rint(self)", "self"),
    **{name: _for_floats(f"{name}(self)", "self") for name in ("floor", "ceil", "trunc")},
    **{name: f"{name}(self)" for name in _FUNCTIONS.split()},
    **{name: f"{name}(self, other)" for name in ("maximum", "minimum", "atan2", "hypot", "copysign")},
    **{name: _for_floats(f"{name}(self, other)", f"{name[1:]}(self, other)") for name in ("fmax", "fmin")},
    "bitwise_and": "self & other",
    "bitwise_or": "self | other",
    "bitwise_xor": "self ^ other",
    "bitwise_not": lambda call: "!self" if call.narrow == "bool" else "~self",
    "bitwise_left_shift __lshift__": lambda call: (
        f"uint64_t(other) < {call.bits} ? uint64_t(self) << other : 0"
    ),
    "bitwise_right_shift __rshift__": lambda call: (
        f"uint64_t(other) < {call.bits} ? self >> other : self < 0 ? -1 : 0"
    ),
    "relu": "maximum(self, T(0))",
    "threshold_backward": "self <= threshold ? T(0) : grad_output",
    "leaky_relu": "self > 0 ? self : self * negative_slope",
    "hardtanh": "clamp(self, min_val, max_val)",
    "gelu": _gelu,
    "gelu_backward": _gelu_backward,
    "silu": "self * sigmoid(self)",
    "silu_backward": "T s = sigmoid(self); grad_output * s * fma(self, 1 - s, T(1))",
    "sigmoid_backward": "grad_output * (1 - output) * output",
    "tanh_backward": "grad_output * (1 - output * output)",
    "native_dropout_backward": "grad_output * (mask ? scale : T(0))",
}

# These work in the type that their arguments are promoted to.
_PREDICATES: dict[str, Formula] = {
    "eq": "self == other",
    "ne": "self != other",
    "lt": "self < other",
    "le": "self <= other",
    "gt": "self > other",
    "ge": "self >= other",
    "logical_and": "(self != 0) & (other != 0)",
    "logical_or": "(self != 0) | (other != 0)",
    "logical_xor": "(self != 0) != (other != 0)",
    "logical_not": "self == 0",
    "isnan": "self != self",
    "isinf": _for_floats("isinf(self)", "false"),
    "signbit": _for_floats("signbit(self)", "self < 0"),
}


def _common_type(g: Builder, arguments: tuple[Any, ...]) -> torch.dtype:
    stand_ins = [
        torch.empty((0,) * min(own.rank, 1), dtype=own.dtype, device="cpu")
        if isinstance(own, Tensor)
        else g.sizes.hint(own)
        for own in arguments
    ]
    return torch.result_type(stand_ins[0], stand_ins[-1])


def _pointwise(
    formula: Formula, names: list[str], is_predicate: bool, g: Builder, out: Tensor, *arguments: Any
) -> Tensor:
    dtype = _common_type(g, arguments) if is_predicate else out.dtype
    named = dict(zip(names, arguments, strict=True))
    call = SimpleNamespace(
        **named,
        is_float=dtype.is_floating_point,
        narrow=cpp_name(dtype),
        bits=8 * dtype.itemsize,
        on_gpu=g.device.type == "cuda",
    )
    steps, _, result = (formula if isinstance(formula, str) else formula(call)).rpartition(";")
    if not is_symbolic(named.get("alpha")) and named.get("alpha") == 1:
        result, named["alpha"] = result.replace("alpha * ", ""), None

    lines, operands = [], {}
    for name, given in named.items():
        if name in ("condition", "mask"):
            operands[name] = given
        elif given is not None and not isinstance(given, str):
            # In arithmetic a number is not narrowed first, and nor is a tensor that stands for one.
            is_number = not isinstance(given, Tensor) or (given.rank == 0 and not call.on_gpu)
            narrowed = f"{name}_in" if is_number and not is_predicate else f"{call.narrow}({name}_in)"
            lines.append(f"T {name} = T({narrowed});")
            operands[f"{name}_in"] = given
    return g.map("\n".join([*lines, f"{steps};", f"y = {result}"]), out, dtype, **operands)


for _formulas in (_ARITHMETIC, _PREDICATES):
    for _names, _formula in _formulas.items():
        for _operation in operations(_names):
            _parameters = [own.name for own in _operation._schema.arguments]
            ROWS[_operation] = functools.partial(_pointwise, _formula, _parameters, _formulas is _PREDICATES)
