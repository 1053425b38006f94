"""Every run starts from an empty kernel cache of its own."""

import importlib
import os
import tempfile
from typing import Any, NamedTuple

import pytest
from hypothesis import settings

_cache = tempfile.TemporaryDirectory(prefix="scalarjit-tests-")
os.environ["SCALARJIT_CACHE_DIR"] = _cache.name
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

# CI names the packages for want of which no test may skip.
for package in os.environ.get("SCALARJIT_TESTS_NEED", "").split():
    importlib.import_module(package)

# An example may have to wait for a compile.
settings.register_profile("scalarjit", deadline=None, derandomize=True, database=None)
settings.load_profile("scalarjit")


class Place(NamedTuple):
    """Where a PyTorch test runs."""

    device: str
    backend: Any


@pytest.fixture
def gpu() -> None:
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("there is no GPU")


@pytest.fixture(params=[Place("cpu", "host"), Place("cuda", "cuda")], ids=["host", "cuda"])
def place(request: pytest.FixtureRequest) -> Any:
    if request.param.device == "cuda":
        request.getfixturevalue("gpu")
    return request.param
