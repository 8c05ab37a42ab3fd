"""Sees a compiler fall back to eager inside the function that it returned."""

from __future__ import annotations

import cProfile
import logging
import types
from collections.abc import Sequence


class Spy(cProfile.Profile):
    """What still runs a program's own code when it is called again has not compiled it."""

    def has_seen(self, function: types.FunctionType) -> bool:
        return any(entry.code is function.__code__ for entry in self.getstats())


class FallbackLog(logging.Handler):
    """`gave_up` holds words of the messages that tell of a fall-back, and `ran` of a success."""

    def __init__(self, loggers: Sequence[str], gave_up: Sequence[str], ran: str) -> None:
        super().__init__()
        self._gave_up = gave_up
        self._ran = ran
        self.forget()
        for logger in map(logging.getLogger, loggers):
            logger.setLevel(logging.DEBUG)
            logger.addHandler(self)
            logger.propagate = False

    def forget(self) -> None:
        self._has_given_up = False
        self._has_run = False

    @property
    def fell_back(self) -> bool:
        return self._has_given_up or not self._has_run

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        self._has_given_up |= any(words in message for words in self._gave_up)
        self._has_run |= self._ran in message
