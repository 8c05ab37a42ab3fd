"""Turns the signals that would end the process into an exception, so that findings are kept."""

import os
import signal
import threading
import time

# A signal to the whole group comes twice, once through viewsmith.
_SECONDS_OF_ONE_SIGNAL = 0.5


class Interrupt(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__()
        self.number = number


def interrupt_on_signals() -> None:
    """So that a scheduler's SIGTERM ends the script as Ctrl-C does, and not the process."""
    last = -_SECONDS_OF_ONE_SIGNAL

    def interrupt(number: int, _frame: object) -> None:
        nonlocal last
        if os.getpid() != process and number != signal.SIGINT:  # such as a DataLoader's worker
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        last, before = time.monotonic(), last
        if last - before > _SECONDS_OF_ONE_SIGNAL:
            raise KeyboardInterrupt if number == signal.SIGINT else Interrupt(number)

    process = os.getpid()
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, interrupt)
