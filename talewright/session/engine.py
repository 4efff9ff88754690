"""The one thread that owns the model and the scripts, and its queue of jobs."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Event, RLock
from typing import Literal, TypeVar

from talewright.errors import TalewrightError, UnavailableError

log = logging.getLogger(__name__)

MAX_WAITING_JOBS = 64

T = TypeVar("T")
JobKind = Literal["load", "scripts", "turn", "request"]


@dataclass(eq=False)
class _Job:
    kind: JobKind
    abort: Event = field(default_factory=Event)


class Engine:
    def __init__(self, lock: RLock) -> None:
        self._lock = lock
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="engine")
        self._jobs: list[_Job] = []
        self._closed = False

    def submit(self, kind: JobKind, work: Callable[[Event], T]) -> Future[T]:
        """Queue `work`. It gets the event that tells it to stop, and runs even if that is set."""
        with self._lock:
            if self._closed:
                raise UnavailableError("Talewright is shutting down.")
            # Housekeeping is never refused: its change has been stored already.
            if kind in ("turn", "request") and len(self._jobs) > MAX_WAITING_JOBS:
                raise UnavailableError("Too many requests are waiting. Try again in a moment.")
            job = _Job(kind)
            self._jobs.append(job)
            return self._thread.submit(self._run, job, work)

    def abort(self, kind: JobKind) -> None:
        """Stop every job of this kind, running or waiting."""
        with self._lock:
            for job in self._jobs:
                if job.kind == kind:
                    job.abort.set()

    def close(self) -> None:
        """Stop every job, and wait while each stores what it has."""
        with self._lock:
            self._closed = True
            for job in self._jobs:
                job.abort.set()
        self._thread.shutdown()

    def _run(self, job: _Job, work: Callable[[Event], T]) -> T:
        try:
            return work(job.abort)
        except Exception as error:
            raise expected(error) from None
        finally:
            with self._lock:
                self._jobs.remove(job)


def expected(error: Exception) -> TalewrightError:
    """The error in a form for the user. One that nobody foresaw is logged with its traceback."""
    if isinstance(error, TalewrightError):
        return error
    log.error("Unexpected failure", exc_info=error)
    return TalewrightError(f"Something went wrong inside Talewright: {error!r}. See the terminal.")
