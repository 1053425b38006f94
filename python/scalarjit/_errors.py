class CompileError(Exception):
    """An expression does not compile. The message shows the offending line, with a caret."""

    __module__ = "scalarjit"

    log: str
    """The compiler's whole output. Empty if the fault was found before compiling."""
    source: str
    """The text that was rejected."""

    def __init__(self, message: str, log: str = "", source: str = "") -> None:
        super().__init__(message)
        self.log = log
        self.source = source
