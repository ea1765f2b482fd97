"""Outside solvers run in child processes, which are kept for reuse.

They hold the GIL, keep global state and overrun their own time limits. In a child they can run
side by side, be stopped on the deadline, and crash alone.
"""

import atexit
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from structkit.core.inference.solution import Deadline

Result = TypeVar("Result")
_JOBS_PER_CHILD = 500  # toulbar2 does not free all that it allocates


class _Child:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        self.jobs, self.ready = 0, False
        _running.add(self)

    def answers(self, deadline: Deadline) -> bool:
        return self.connection.poll(min(max(deadline.left, 0), 1e6))

    def stop(self) -> None:
        _running.discard(self)
        self.process.kill()
        self.process.wait()
        self.connection.close()


_running: set[_Child] = set()
_idle: list[_Child] = []
os.register_at_fork(after_in_child=_running.clear)
os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def stop_workers() -> None:
    _idle.clear()
    for child in list(_running):
        child.stop()


def call(
    function: Callable[..., Result], arguments: tuple[Any, ...], deadline: Deadline
) -> tuple[Result | None, bool]:
    """Give the function's result, or None, and whether it ran to its end undisturbed.

    Near the deadline the child gets SIGINT, so that it may hand in its best so far.
    """
    try:
        child = _idle.pop()
    except IndexError:
        child = _Child()
    reusable = False
    try:
        if not child.ready:
            if not child.answers(deadline):
                reusable = True
                return None, False
            child.ready = child.connection.recv()
        child.jobs += 1
        child.connection.send((function, arguments))
        undisturbed = child.answers(Deadline(deadline.moment - min(deadline.left / 5, 1)))
        if not undisturbed:
            child.process.send_signal(signal.SIGINT)
            if not child.answers(deadline):
                return None, False
        result = child.connection.recv()
        reusable = undisturbed and child.jobs < _JOBS_PER_CHILD
        return result, undisturbed
    except (EOFError, ConnectionError):
        return None, False
    finally:
        if reusable:
            _idle.append(child)
        else:
            child.stop()


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        connection.send(True)
        while True:
            function, arguments = connection.recv()
            connection.send(function(*arguments))
    except (EOFError, ConnectionError):
        pass


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
