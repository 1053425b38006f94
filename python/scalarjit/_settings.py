"""What holds for the whole process."""

import os
from typing import Literal, NamedTuple

from . import _core
from ._errors import type_error
from ._frameworks import default_array
from ._types import Array, Stream


class Settings(NamedTuple):
    """Each starts from an environment variable. The manual describes them."""

    cache_dir: str
    cache_max_mb: int
    log_level: Literal["debug", "info", "warning", "error", "off"]
    dump_dir: str
    no_compile: bool
    dependent_launch: bool
    record_file: str
    nvrtc: str
    host_compiler: str
    weights_file: str
    compile_processes: int
    background_compile: bool
    host_threads: int


def settings() -> Settings:
    """The present settings."""
    return Settings(**_core.settings())


def set_settings(base: Settings | None = None, /, **changes: str | int | os.PathLike[str]) -> Settings:
    """Changes the settings that are named, or none if one is wrong, and returns all as they were before.

    Those that are not named take their values from `base`, so `set_settings(before)` undoes a change.
    """
    if not isinstance(base, Settings | None):
        raise type_error(f"the first argument is a {type(base).__name__}, but must be a scalarjit.Settings")
    for name in changes.keys() - Settings._fields:
        raise type_error(f"there is no setting {name}; the settings are {', '.join(Settings._fields)}")
    before = settings()
    _core.set_settings(changes if base is None else base._asdict() | changes)
    return before


def wait_for_compiles() -> None:
    """Waits for the kernels that are being compiled in the background."""
    _core.wait_for_compiles()


def check_indices(like: Array | None = None, *, stream: Stream = None) -> None:
    """Waits for the stream, and raises IndexError if a kernel has met a coordinate out of range.

    It checks the GPU of `like`, which is any array. The default is the current GPU of CuPy or PyTorch.
    """
    _core.check_indices(default_array("auto") if like is None else like, stream)


def stats() -> dict[str, int]:
    """Totals since the process started: compiles, memory_hits, disk_hits, memcpys and launches."""
    return _core.stats()
