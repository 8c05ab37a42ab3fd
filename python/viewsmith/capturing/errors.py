"""What capture raises."""


class CaptureError(ValueError):
    """The code does something that no program can say. The message names the place."""
