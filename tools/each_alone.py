#!/usr/bin/env python3
"""Parses each C++ file of a build by itself, since a unity build hides a missing include.

    tools/each_alone.py BUILD_FOLDER    which must be configured with -DCMAKE_UNITY_BUILD=OFF

Most of the time would go on a few large headers. So files share a precompiled header of those that they all
include anyway, which hides nothing.
"""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

LARGE_HEADERS = ["algorithm", "memory", "fmt/format.h", "gtest/gtest.h", "gmock/gmock.h"]
FEWEST_SHARING = 3


class Setting(NamedTuple):
    flags: tuple[str, ...]
    headers: tuple[str, ...]


def clang(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["clang++", "-w", *arguments], capture_output=True, text=True, check=False)


def setting_of(entry: dict[str, str]) -> Setting:
    words = shlex.split(entry["command"])
    flags = [word for word in words[1 : words.index("-o")] if "sanitize=" not in word]
    included = clang(*flags, "-M", entry["file"]).stdout.split()

    def includes(header: str) -> bool:
        return any(path.endswith(f"/{header}") for path in included)

    return Setting(tuple(flags), tuple(filter(includes, LARGE_HEADERS)))


def precompile(setting: Setting, path: Path) -> list[str]:
    """Gives the flags that use the result."""
    path.write_text("".join(f"#include <{header}>\n" for header in setting.headers))
    clang(*setting.flags, "-fpch-instantiate-templates", str(path), "-o", f"{path}.pch").check_returncode()
    return ["-include-pch", f"{path}.pch"]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    commands = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    entries = [entry for entry in commands if entry["file"].endswith(".cpp")]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        settings = list(pool.map(setting_of, entries))
        shared = [each for each, count in Counter(settings).items() if count >= FEWEST_SHARING]
        paths = [Path(scratch, f"{k}.hpp") for k in range(len(shared))]
        precompiled = dict(zip(shared, pool.map(precompile, shared, paths), strict=True))

        def parse(entry: dict[str, str], setting: Setting) -> subprocess.CompletedProcess[str]:
            return clang(*setting.flags, *precompiled.get(setting, []), "-fsyntax-only", entry["file"])

        failures = [run.stderr for run in pool.map(parse, entries, settings) if run.returncode != 0]
    if failures or not entries:
        sys.exit("".join(failures) + f"{len(failures)} of {len(entries)} files do not compile alone")
    print(f"{len(entries)} files compile alone")


if __name__ == "__main__":
    main()
