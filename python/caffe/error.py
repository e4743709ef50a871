"""The exception for a mistake in a net, a file or a request."""


class Error(RuntimeError):
    """The message names the place, the value at fault and a remedy. Attributes that do not apply are empty, or 0."""

    def __init__(self, message: str, file: str = "", line: int = 0, layer: str = "") -> None:
        super().__init__(message)
        self.file = file
        self.line = line
        self.layer = layer
