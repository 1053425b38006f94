"""The manual's Python blocks, the torchrun example and the command."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import scalarjit as sj
from conftest import Place

ROOT = Path(__file__).resolve().parents[2]
BLOCKS = {
    f"{page.name}-{number}": block
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
    for number, block in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))
}


def python(*arguments: object, **environment: str) -> str:
    command = [sys.executable, *map(str, arguments)]
    run = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


@pytest.mark.parametrize("name", BLOCKS)
def test_the_manual(name: str, request: pytest.FixtureRequest) -> None:
    if '"cuda"' in BLOCKS[name]:
        request.getfixturevalue("gpu")
    if "torch" in BLOCKS[name]:
        pytest.importorskip("torch")
    exec(compile(BLOCKS[name], name, "exec"), {})


def test_two_ranks_compile_once(place: Place, tmp_path: Path) -> None:
    pytest.importorskip("torch")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    example = [ROOT / "examples/torchrun_ranks.py", f"--backend={place.backend}"]
    output = python(*torchrun, f"--master-port={port}", *example, SCALARJIT_CACHE_DIR=str(tmp_path))
    assert sorted(re.findall(r"(\d+) compiled, (\d+) from the cache", output)) == [("0", "1"), ("1", "0")]


def test_the_package_imports_no_framework() -> None:
    modules = python("-c", "import scalarjit, sys; print(*sys.modules)").split()
    assert "scalarjit" in modules
    assert not {"numpy", "torch", "cupy", "jax"} & set(modules)


def test_the_command_and_the_metadata_have_the_modules_version() -> None:
    assert sj.__version__ in python("-m", "scalarjit", "--version")
    assert f'version = "{sj.__version__}"' in (ROOT / "pyproject.toml").read_text()
