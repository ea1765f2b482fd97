"""A stream of work on several threads, for functions that release the GIL."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Worker(threading.local):
    """What a thread knows of the stream that it works for, if any."""

    stream_ended: threading.Event | None = None


_worker = _Worker()


class _StreamEnded(BaseException):
    """Unwinds work whose result will not be read."""


def stop_if_unwanted() -> None:
    """On a thread of `map_on_threads`, give up the item if its stream has ended, as after Ctrl-C.

    The stream waits for its threads, so a function that may take long calls this between its steps.
    """
    if _worker.stream_ended and _worker.stream_ended.is_set():
        raise _StreamEnded


def map_on_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """Yield `function(item)` in order, while the threads work on the next few items.

    The threads end with the stream, so none is left over in a process that forks later. A single
    item needs none. A caller that may stop early closes the stream.
    """
    items = iter(items)
    first = list(islice(items, 2)) if threads > 1 else []
    if len(first) < 2:
        yield from map(function, chain(first, items))
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    waiting: deque[Future[Result]] = deque()
    ended = threading.Event()

    def join_stream() -> None:
        _worker.stream_ended = ended

    pool = ThreadPoolExecutor(threads, initializer=join_stream)
    try:
        for item in chain(first, items):
            waiting.append(pool.submit(function, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        ended.set()
        pool.shutdown(cancel_futures=True)
