"""Runs a driver on a thread of its own, so that Ctrl-C can end the wait for a database that does not answer.

Python handles a signal only on its main thread, between two of its own steps. libpq waits in C, and DuckDB asks for
rows from other threads.
"""

import signal
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar

Value = TypeVar("Value")
GLANCE_SECONDS = 0.1
GOODBYE_SECONDS = 1
_interrupted = threading.Event()


def stop_waiting_at_any_signal() -> None:
    """For a program whose signal handlers all end it. This works even while DuckDB holds the main thread."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())

    def listen() -> None:
        with reader:
            reader.recv(1)
            _interrupted.set()
            while reader.recv(1):  # a closed socket would make Python complain at the next signal
                pass

    threading.Thread(target=listen, daemon=True).start()


class DriverThread:
    """A ThreadPoolExecutor will not do, as the interpreter waits for its threads before it exits."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._last: Future[Any] | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def call(self, function: Callable[[], Value]) -> Value:
        future = self._submit(function)
        while not wait([future], GLANCE_SECONDS).done:
            if _interrupted.is_set():
                raise KeyboardInterrupt
        return future.result()

    def iterate(self, items: Iterator[Value]) -> Iterator[Value]:
        while (item := self.call(lambda: next(items, None))) is not None:
            yield item

    def finish(self, cancel: Callable[[], None], close: Callable[[], None]) -> None:
        """Cancel the call that is under way, if any, and then close. Either may stall too, so `stop` comes next."""
        if self._last and not self._last.done():
            canceller = DriverThread()
            canceller._submit(cancel)
            canceller.stop()
        self._submit(close)

    def stop(self) -> None:
        """Calls that are still under way get a moment, and are then left behind."""
        if self._last:
            self._last = None
            self._calls.put(None)
            self._thread.join(GOODBYE_SECONDS)

    def _submit(self, function: Callable[[], Value]) -> Future[Value]:
        future: Future[Value] = Future()
        if self._last is None:
            self._thread.start()
        self._last = future
        self._calls.put((function, future))
        return future

    def _serve(self) -> None:
        for function, future in iter(self._calls.get, None):
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)
