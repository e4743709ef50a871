"""The exception for a mistake in a net, a file or a request."""


class Error(RuntimeError):
    """A user's mistake. The message names the place, the value at fault and a remedy.

    The attributes `file`, `line` and `layer` are empty or 0 where they do not apply.
    """

    def __init__(self, message: str, file: str = "", line: int = 0, layer: str = "") -> None:
        super().__init__(message)
        self.file = file
        self.line = line
        self.layer = layer
