"""The `scalarjit` command: the package's own executable, with the NVRTC that the module would use."""

import os
import signal
import sys
from pathlib import Path

from . import _nvrtc


def main() -> None:
    if not os.environ.get("SCALARJIT_NVRTC") and (library := _nvrtc.from_wheel()):
        os.environ["SCALARJIT_NVRTC"] = str(library)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the executable would inherit that.
    os.execv(Path(__file__).parent / "bin" / "scalarjit", ["scalarjit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
