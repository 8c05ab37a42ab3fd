"""Why a campaign could not go on, with viewsmith's exit code for it."""

BAD_INPUT = 2
FAILURE = 3


class ClusterError(Exception):
    def __init__(self, cause: str, exit_code: int = BAD_INPUT) -> None:
        super().__init__(cause)
        self.exit_code = exit_code
