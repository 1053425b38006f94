"""Compiles or runs the examples in README.md and docs/: examples_test.py SCALARJIT CXX CUDA_INCLUDE_DIR.

A page's `cpp` blocks are checked as nested scopes of one function, so each sees what those before it declare,
and so are its `c` blocks. A block with `main` stands alone. What the text only describes is declared in a
comment, `<!-- given: sj::TensorView a, b; -->`, and `<!-- not checked -->` exempts the next block. In `sh`
blocks every `scalarjit` command is run, and a `json` block of cases must be valid.
"""

from __future__ import annotations

import os
import re
import shlex
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PIECE = re.compile(
    r"<!-- given:(?P<given>.*?)-->|(?P<exempt><!-- not checked -->\s*)?```(?P<kind>\w*)\n(?P<text>.*?)```",
    re.S,
)
STANDARD_HEADERS = ["array", "cstdio", "iostream", "thread", "vector"]
PRELUDES = {
    "cpp": "".join(
        f"#include <{name}>\n" for name in [*STANDARD_HEADERS, "cuda.h", "scalarjit/scalarjit.hpp"]
    )
    + "namespace sj = scalarjit;\n",
    "c": "#include <stdio.h>\n#include <stdlib.h>\n#include <scalarjit/scalarjit_fusion.h>\n",
}


def blocks(page: Path) -> Iterator[tuple[str, str, int]]:
    """Each block's language, its text after any declarations given for it, and the line where that starts."""
    content = page.read_text()
    given = ""
    for piece in PIECE.finditer(content):
        if piece["given"]:
            given += piece["given"].replace("\n", " ")
        elif not piece["exempt"]:
            text = piece["text"]
            yield piece["kind"], f"{given}\n{text}", content.count("\n", 0, piece.start("text"))
            given = ""


def programs(page: Path, language: str) -> Iterator[str]:
    scopes = []
    for kind, text, line in blocks(page):
        located = f'#line {line} "{page}"\n{text}'
        if kind == language and re.search(r"\bint main\(", text):
            yield located
        elif kind == language:
            scopes.append(re.sub(r"^#include.*", "", located, flags=re.M))
    if scopes:
        opened = "".join(f"{{\n{scope}" for scope in scopes)
        yield f"{PRELUDES[language]}int example(void) {opened}{'}' * len(scopes)}\n"


def commands(page: Path) -> Iterator[tuple[list[str], str]]:
    """The arguments and the input of each run of scalarjit."""
    for kind, text, _ in blocks(page):
        if kind == "json" and '"expr"' in text:
            yield ["explain", "--cases", "/dev/stdin"], text
        for line in text.replace("\\\n", " ").splitlines() if kind == "sh" else []:
            if command := re.match(r"(?:\w+=\S* )*(?:build/bin/)?scalarjit (.*)", line):
                words = shlex.split(command[1], comments=True)
                yield (
                    words[: min([len(words), *(k for k, word in enumerate(words) if word in ("|", ">"))])],
                    "",
                )


def write_samples(folder: Path) -> None:
    """The files that examples may name, beside those of the checkout."""
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2), }\n"
    for name in ["a.npy", "b.npy"]:
        (folder / name).write_bytes(
            b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + bytes(16)
        )
    for name in ["cases.json", "calls.json"]:
        (folder / name).write_text(
            '[{"name": "zero", "expr": "*x0 = 0", "shape": [9], "operands": [{"dtype": "u8"}]}]'
        )
    for name in ["cache", "tools"]:
        (folder / name).symlink_to(ROOT / name)


def main() -> None:
    scalarjit, compiler, cuda_headers = sys.argv[1:]
    compile_flags = [compiler, "-fsyntax-only", f"-I{ROOT / 'include'}", f"-I{cuda_headers}"]
    dialects = {
        "cpp": ["-xc++", "-std=c++20"],
        "c": ["-xc", "-std=c99", "-Werror=implicit", "-Werror=incompatible-pointer-types"],
    }
    runs = []
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("cache/*.md")]):
        for language, dialect in dialects.items():
            runs += [(page, [*compile_flags, *dialect, "-"], text) for text in programs(page, language)]
        runs += [(page, [scalarjit, *arguments], text) for arguments, text in commands(page)]

    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        write_samples(Path(folder))
        environment = os.environ | {"SCALARJIT_CACHE_DIR": f"{folder}/kernels"}
        for page, command, text in runs:
            run = subprocess.run(
                command, input=text.encode(), cwd=folder, env=environment, capture_output=True, check=False
            )
            message = run.stderr.decode()
            # A command asks for the GPU only once it has accepted its arguments.
            if run.returncode != 0 and "there is no GPU" not in message:
                print(f"{page.name}: {shlex.join(command)}\n{message}")
                failures += 1
    print(f"{len(runs) - failures} of {len(runs)} examples pass")
    sys.exit(1 if failures or not runs else 0)


if __name__ == "__main__":
    main()
