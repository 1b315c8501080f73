"""The package's exceptions, and its warning."""


class Error(Exception):
    """Its `message` begins with the place, of which `file`, `line` and `column` have what is known."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None, column: int | None = None):
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.column = column


class InputError(Error, ValueError):
    """An argument or a file cannot be used, or the autoscaler refuses a call."""


class FormulaError(Error):
    """A formula does not compile, or its evaluation failed. `code` is Azure's."""

    def __init__(
        self, message: str, file: str | None = None, line: int | None = None, column: int | None = None, code: str = ""
    ):
        super().__init__(message, file, line, column)
        self.code = code


class PoolcastWarning(UserWarning):
    """Something could not be read, was left out or had to be assumed, so the figures may mislead."""
