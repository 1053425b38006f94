"""Compares the words of expressions with NumPy, on every pair of edge values.

Usage: vocabulary_test.py SCALARJIT [BACKEND]
"""

import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

SKIPPED = 77
try:
    import numpy as np
except ImportError:
    sys.exit(SKIPPED)

PROGRAM = sys.argv[1]
BACKEND = ["--backend", sys.argv[2]] if len(sys.argv) > 2 else []
INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]

Array = Any


def evaluate(texts: list[str], dtypes: list[str], *inputs: Array) -> list[Array]:
    """Each text's values, where a and b are the inputs, from one kernel."""
    lines = [f"const auto {name} = *x{len(texts) + k};" for k, name in enumerate("ab"[: len(inputs)])]
    lines += [f"*x{k} = {text};" for k, text in enumerate(texts)]
    with tempfile.TemporaryDirectory() as folder:
        command = [PROGRAM, "run", "\n".join(lines), *BACKEND]
        for k, values in enumerate(inputs):
            np.save(Path(folder, f"in{k}.npy"), values)
            command.append(f"in{k}.npy")
        for k, dtype in enumerate(dtypes):
            command += ["-o", f"out{k}.npy", "--dtype", dtype]
        subprocess.run(command, cwd=folder, check=True)
        return [np.load(Path(folder, f"out{k}.npy")) for k in range(len(texts))]


def pairs(values: Array) -> tuple[Array, Array]:
    return np.repeat(values, len(values)), np.tile(values, len(values))


def integer_edges(dtype: str) -> Array:
    limits = np.iinfo(dtype)
    near = [limits.min, limits.min + 1, limits.max // 2 + 1, limits.max - 1, limits.max, 39, 123456789]
    return np.array([v for v in [*range(-9, 10), *near] if limits.min <= v <= limits.max], dtype)


def float_edges(dtype: str) -> Array:
    limits = np.finfo(dtype)
    sizes = [
        0,
        0.1,
        0.5,
        1,
        1.5,
        2.5,
        7,
        30,
        100,
        127.5,
        255.5,
        800,
        65520,
        2**31,
        2**32,
        2**63,
        2**64,
        np.inf,
    ]
    values = np.array([*sizes, limits.smallest_subnormal, limits.tiny, limits.max], dtype)
    return np.concatenate([values, -values, np.array([np.nan], dtype)])


def saturated(values: Array, dtype: str) -> Array:
    limits = np.iinfo(dtype)
    whole = [0 if v != v else min(max(v, limits.min), limits.max) for v in values.tolist()]
    return np.array([round(v) for v in whole], dtype)


def is_near(found: Array, expected: Array, ulps: float) -> Array:
    """Each part is compared on the scale of the larger finite one."""
    limits = np.finfo(expected.dtype)
    parts = np.array([expected.real, expected.imag])
    scale = np.abs(parts).max(axis=0, where=np.isfinite(parts), initial=limits.tiny)
    return np.isclose([found.real, found.imag], parts, rtol=0, atol=ulps * limits.eps * scale).all(axis=0)


class Vocabulary(unittest.TestCase):
    def check(self, wanted: dict[str, Array], *inputs: Array, ulps: float = 0) -> None:
        results = evaluate(list(wanted), [each.dtype.name for each in wanted.values()], *inputs)
        for (text, expected), found in zip(wanted.items(), results, strict=True):
            same = (found == expected) | (np.isnan(found) & np.isnan(expected))
            if ulps:
                same |= is_near(found, expected, ulps)
            elif text.startswith("floor"):
                same &= (np.signbit(found) == np.signbit(expected)) | np.isnan(found)
            wrong = [([x[k] for x in inputs], found[k], expected[k]) for k in np.flatnonzero(~same)[:4]]
            with self.subTest(text=text, dtype=inputs[0].dtype.name):
                self.assertEqual(wrong, [])

    def test_integers(self) -> None:
        for dtype in ["int8", "int32", "int64", "uint32", "uint64"]:
            a, b = pairs(integer_edges(dtype))
            wide = "uint64" if dtype == "uint64" else "int64"
            periods = [max(2 * n - 2, 1) for n in b.tolist()]
            mirrored = [
                min(v % period, period - v % period) for v, period in zip(a.tolist(), periods, strict=True)
            ]
            wanted = {
                "floor_div(a, b)": a // b,
                "floor_mod(a, b)": a % b,
                "wrap(a, b)": a % b,
                "reflect(a, b)": np.array(mirrored, dtype),
                "maximum(a, b)": np.maximum(a, b),
                "minimum(a, b)": np.minimum(a, b),
                "clamp(a, b, 7)": np.clip(a, b, 7),
                "sign(a)": np.sign(a),
                "ipow(a, b < 0 ? 0 : b)": a.astype(wide) ** np.maximum(b, 0).astype(wide),
                "lowest<decltype(a)>()": np.full_like(a, np.iinfo(dtype).min),
                "highest<decltype(a)>()": np.full_like(a, np.iinfo(dtype).max),
                "saturate<half>(a)": np.clip(a.astype("float64"), -65504, 65504).astype("float16"),
            }
            self.check(wanted | {f"saturate<{to}_t>(a)": saturated(a, to) for to in INTEGERS}, a, b)

    def test_mixed_signs(self) -> None:
        """Python's integers are the reference. A result is compared by its sign and its low 64 bits."""
        words: dict[str, Callable[[int, int], int]] = {
            "min(a, b)": min,
            "fmin(a, b)": min,
            "minimum(a, b)": min,
            "max(a, b)": max,
            "maximum(a, b)": max,
            "clamp(a, b, 7)": lambda a, b: min(max(a, b), 7),
            "clamp(a, -7, b)": lambda a, b: min(max(a, -7), b),
            "floor_mod(a, b)": lambda a, b: a % b if b else 0,
            "wrap(a, b)": lambda a, b: a % b if b else 0,
            "reflect(a, b)": lambda a, b: min(a % (2 * b - 2), -a % (2 * b - 2)) if b > 1 else 0,
            "floor_div(a, b)": lambda a, b: a // b if b else 0,
        }
        for left, right in [
            ("uint32", "int32"),
            ("int8", "uint32"),
            ("uint64", "int32"),
            ("int64", "uint64"),
        ]:
            first, second = integer_edges(left), integer_edges(right)
            a, b = np.repeat(first, len(second)), np.tile(second, len(first))
            wanted = {}
            for text, word in words.items():
                exact = [word(x, y) for x, y in zip(a.tolist(), b.tolist(), strict=True)]
                wanted[f"uint64_t({text})"] = np.array([value % 2**64 for value in exact], "uint64")
                if left != "uint64" or text != "floor_div(a, b)":  # No type holds every such quotient.
                    wanted[f"{text} < 0"] = np.array([value < 0 for value in exact])
            self.check(wanted, a, b)

    def test_floats(self) -> None:
        for dtype in ["float32", "float64"]:
            a, b = pairs(float_edges(dtype))
            largest = np.finfo("float32").max
            wanted = {
                "floor_div(a, b)": a // b,
                "floor_mod(a, b)": a % b,
                "wrap(a, b)": a % b,
                "maximum(a, b)": np.maximum(a, b),
                "minimum(a, b)": np.minimum(a, b),
                "clamp(a, b, 7)": np.clip(a, b, 7),
                "sign(a)": np.sign(a),
                "lowest<decltype(a)>()": np.full_like(a, np.finfo(dtype).min),
                "highest<decltype(a)>()": np.full_like(a, np.finfo(dtype).max),
                "saturate<half>(a)": np.clip(a, -65504, 65504).astype("float16"),
                "saturate<float>(a)": np.clip(a, -largest, largest).astype("float32"),
            }
            self.check(wanted | {f"saturate<{to}_t>(a)": saturated(a, to) for to in INTEGERS}, a, b)

    def test_rounding_up_and_at_random(self) -> None:
        a = np.array([-7e4, -1.0001, -1, -1e-9, 0, 1e-9, 0.3, 1, 1.0001, 2.5, 300, 7e4], "float32")
        near = np.clip(a, -65504, 65504).astype("float16")
        above = np.where((near < a) & (near < 65504), np.nextafter(near, np.float16(65504)), near)
        below = np.where((near > a) & (near > -65504), np.nextafter(near, np.float16(-65504)), near)
        share = (a - below) / np.maximum(above.astype("float32") - below, 1e-30)
        wanted = {
            "round_up<half>(a)": above,
            "round_up<int8_t>(a)": np.clip(np.ceil(a), -128, 127).astype("int8"),
            "round_up<f8e8m0>(a)": (2 ** np.ceil(np.log2(np.maximum(a.astype("float64"), 2.0**-127)))).astype(
                "float32"
            ),
            "round_stochastic<half>(a, 0)": above,
            "round_stochastic<half>(a, 0.25f)": np.where(share > 0.25, above, below),
            "round_stochastic<int8_t>(a, 0.4f)": np.clip(np.floor(a) + (a % 1 > 0.4), -128, 127).astype(
                "int8"
            ),
        }
        self.check(wanted, a)

    def test_activations(self) -> None:
        for dtype in ["float32", "float64"]:
            a = float_edges(dtype)
            exact = a.astype(np.longdouble)
            wanted = {"sigmoid(a)": 1 / (1 + np.exp(-exact)), "softplus(a)": np.logaddexp(0, exact)}
            self.check({text: values.astype(dtype) for text, values in wanted.items()}, a, ulps=4)

    def test_complex_functions(self) -> None:
        circular = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
        functions: dict[str, Callable[[Array], Array]] = {
            f"{name}(a)": getattr(np, name.replace("a", "arc", name.startswith("a")))
            for name in ["sqrt", "log", "log10", *circular, *(f"a{name}" for name in circular)]
        }
        for dtype, part in [("complex64", "float32"), ("complex128", "float64")]:
            limits = np.finfo(part)
            sizes = np.array(
                [0, limits.tiny, 1e-10, 0.5, 1, 1.0001, 3, 25, 89, 1e10, 1e19, limits.max, np.inf], part
            )
            a = np.stack(pairs(np.concatenate([sizes, -sizes])), axis=1).view(dtype)[:, 0]
            exact = a.astype("complex128")
            self.check({text: each(exact).astype(dtype) for text, each in functions.items()}, a, ulps=8)

    def test_complex_powers(self) -> None:
        a, b = pairs(np.array([0, 1, 2, -3, 0.5, 1j, 1 + 1j, -2 + 0.5j, 3 - 4j]))
        wanted = {
            "pow(a, b)": a**b,
            "pow(a, 2)": a * a,
            "pow(2, b)": 2**b,
            "polar(abs(a), arg(b))": np.abs(a) * np.exp(1j * np.angle(b)),
        }
        self.check(wanted, a, b, ulps=16)


if __name__ == "__main__":
    np.seterr(all="ignore")
    unittest.main(argv=sys.argv[:1])
