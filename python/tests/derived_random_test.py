"""Random smooth programs pass gradcheck. Each is one row of a call, so that fifty share a kernel.

SCALARJIT_TEST_PROGRAMS sets how many there are.
"""

import os
import random

import pytest
import scalarjit as sj

torch = pytest.importorskip("torch")

PROGRAMS = int(os.environ.get("SCALARJIT_TEST_PROGRAMS", "500"))
ROWS, COLUMNS = 50, 3

ANYWHERE = "- sin cos tanh atan asinh erf erfc normcdf sigmoid softplus sinpi cospi".split()  # noqa: SIM905
BETWEEN_0_AND_1 = "exp exp2 exp10 expm1 sinh cosh tan asin acos atanh erfinv".split()  # noqa: SIM905
ABOVE_1 = "sqrt rsqrt cbrt log log2 log10 log1p acosh lgamma tgamma fabs".split()  # noqa: SIM905
FORMS = [
    *(f"{name}({{}})" for name in ANYWHERE),
    *(f"{name}(0.8 * sigmoid({{}}))" for name in BETWEEN_0_AND_1),
    *(f"{name}(3 + sin({{}}))" for name in ABOVE_1),
    *["({} + {})", "({} - {})", "({} * {})", "({} / (2 + cos({})))"] * 3,
    *["fma({}, {}, {})", "hypot({}, 2 + sin({}))", "atan2({}, 2 + sin({}))", "pow(2 + sin({}), cos({}))"],
    *["(i1 == 1 ? {} : {})", "lgamma(0.3 * sin({}) - 1.5)"],
]
STATEMENTS = [
    "u = {};",
    "u += {};",
    "if (i1 > 0) u = {}; else p = {};",
    "for (int k = 0; k < 3; ++k) u += k * {};",
    "for (int k = 0; k <= i1; ++k) u = sin(u + {});",
]
# A value that all the programs of a kernel may use.
SHARED = [
    "a - b",
    "reduce_sum(a * b, along(1))",
    "reduce_mean(a, along(1)) + reduce_var(b, along(1))",
    "reduce_logsumexp(a, along(1)) * reduce_prod(b, along(1))",
    "reduce_mean(a * c, along(0))",
    "scan_sum(a * b, along(1))",
]


def expression(choose, leaves, depth):
    if depth == 0:
        return choose(leaves)
    form = choose(FORMS)
    return form.format(*(expression(choose, leaves, choose(range(depth))) for _ in range(form.count("{}"))))


def program(choose, row, leaves):
    statement = choose(STATEMENTS)
    parts = (expression(choose, [*leaves, "u"], 1) for _ in range(statement.count("{}")))
    last = expression(choose, [*leaves, "u", "p"], 2)
    return f"if (i0 == {row}) {{ T u = a, p = b; {statement.format(*parts)} y = u * {last}; }}\n"


@pytest.mark.parametrize("seed", range(PROGRAMS // ROWS))
def test_random_programs_pass_gradcheck(place, seed):
    choose = random.Random(seed).choice
    text = f"const T m = {SHARED[seed] if seed < len(SHARED) else SHARED[0]};\n"
    text += "".join(program(choose, row, ["a", "b", "m", "c", "t[(i + 1) % 3]"]) for row in range(ROWS))
    function = sj.Function("T a, T b, T c, raw T t", "T y", text, backend=place.backend)
    torch.manual_seed(seed)
    # Each way to broadcast costs a kernel.
    shapes = [(ROWS, COLUMNS)] * 2 + [{1: (ROWS, 1), 6: (COLUMNS,), 7: ()}.get(seed, (ROWS, COLUMNS)), (3,)]
    inputs = [
        (torch.rand(shape, dtype=torch.float64) * 2 - 1).to(place.device).requires_grad_() for shape in shapes
    ]
    assert torch.autograd.gradcheck(function, inputs, nondet_tol=1e-9, atol=1e-6, rtol=1e-5)
