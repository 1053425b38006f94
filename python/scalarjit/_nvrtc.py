"""Finds NVRTC among the installed packages."""

import importlib.util
from pathlib import Path

# CUDA 12's comes first, because where it is installed the driver may be too old for CUDA 13.
_LIBRARIES = ["cuda_nvrtc/lib/libnvrtc.so.12", "cu13/lib/libnvrtc.so.13"]


def from_wheel() -> Path | None:
    """The library in NVIDIA's wheel, if that is installed."""
    package = importlib.util.find_spec("nvidia")
    folders = (package and package.submodule_search_locations) or []
    paths = (Path(folder, library) for library in _LIBRARIES for folder in folders)
    return next((path for path in paths if path.is_file()), None)
