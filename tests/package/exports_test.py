"""Checks that a shared library exports no name that the public headers lack: exports_test.py LIBRARY."""

import re
import subprocess
import sys
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[2] / "include"


def main() -> None:
    public = {word for path in HEADERS.rglob("*.h*") for word in re.findall(r"\w+", path.read_text())}
    listing = subprocess.check_output(["nm", "-DC", "--defined-only", sys.argv[1]], text=True)
    symbols = [line.split(maxsplit=2)[2] for line in listing.splitlines()]
    leaked = []
    for symbol in symbols:
        name = re.sub(r"^(typeinfo name|typeinfo|vtable) for |\[abi:\w+\]|\(.*", "", symbol)
        if not set(re.findall(r"\w+", name)) <= public or name.startswith("std::") or "::State::" in name:
            leaked.append(symbol)
    if leaked or not any("ScalarKernel::prepare" in symbol for symbol in symbols):
        sys.exit("\n".join([f"{len(leaked)} of {len(symbols)} exported symbols are not public", *leaked]))


if __name__ == "__main__":
    main()
