"""What Croq raises."""


class Error(RuntimeError):
    """The base of Croq's exceptions. By itself, a failure of the device or of a device check."""


class ArgumentTypeError(Error, TypeError):
    """An argument is of the wrong class or element type."""


class ArgumentValueError(Error, ValueError):
    """An argument has the wrong rank, extent, layout, device or value, or is read-only."""


class CompileError(Error):
    """The compiler rejected a program."""

    def __init__(self, diagnostics: str) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics


class CompileWarning(UserWarning):
    """The diagnostics of a program that did compile."""
