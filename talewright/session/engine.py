"""The one thread that owns the model and the scripts, and its queue of jobs."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from threading import Condition, Event, RLock
from typing import Literal, TypeVar

from talewright.errors import TalewrightError, UnavailableError

log = logging.getLogger(__name__)

MAX_WAITING_JOBS = 64

T = TypeVar("T")
JobKind = Literal["load", "loras", "scripts", "turn", "request", "replay", "idle"]
_WRITING = ("turn", "request", "replay")


@dataclass(eq=False)
class _Job:
    kind: JobKind
    abort: Event


class Engine:
    def __init__(self, lock: RLock) -> None:
        self._lock = lock
        self._settled = Condition(lock)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="engine")
        self._jobs: list[_Job] = []
        self._closed = False
        self._idle_work: Callable[[Event], None] | None = None

    @property
    def is_writing(self) -> bool:
        with self._lock:
            return any(job.kind in _WRITING for job in self._jobs)

    def when_idle(self, work: Callable[[Event], None]) -> None:
        """Do `work` once after each run of jobs. A new job sets its event, to have it end."""
        self._idle_work = work

    def stir(self) -> None:
        """Have the idle work begin again, since what it was based on has changed."""
        with self._lock:
            is_busy = any(job.kind != "idle" for job in self._jobs)
            if self._idle_work and not (is_busy or self._closed):
                self.submit("idle", self._idle_work)

    def if_free(self, work: Callable[[Event], None]) -> None:
        """Do `work` as idle work, unless anything else is running or waiting."""
        with self._lock:
            if not (self._jobs or self._closed):
                self.submit("idle", work)

    def settle(self) -> None:
        """Wait until there is nothing left to do, idle work included."""
        with self._settled:
            self._settled.wait_for(lambda: not self._jobs)

    def submit(
        self, kind: JobKind, work: Callable[[Event], T], abort: Event | None = None
    ) -> Future[T]:
        """Queue `work`. It gets the event that tells it to stop, and runs even if that is set.

        Cancelling the future of a job that still waits gives up its place.
        """
        with self._lock:
            if self._closed:
                raise UnavailableError("Talewright is shutting down.")
            # Housekeeping is never refused: its change has been stored already. Each kind has its
            # own count, so that front ends cannot lock the writer out.
            if kind in _WRITING and sum(job.kind == kind for job in self._jobs) > MAX_WAITING_JOBS:
                raise UnavailableError(
                    f"{MAX_WAITING_JOBS} requests are waiting already. Try again in a moment."
                )
            self.abort("idle")
            job = _Job(kind, abort or Event())
            self._jobs.append(job)
            future = self._thread.submit(self._run, job, work)
            future.add_done_callback(lambda done: self._end(job) if done.cancelled() else None)
            return future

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
            self._end(job)

    def _end(self, job: _Job) -> None:
        with self._lock:
            self._jobs.remove(job)
            if job.kind != "idle":
                self.stir()
            self._settled.notify_all()


def expected(error: Exception) -> TalewrightError:
    """The error in a form for the user. One that nobody foresaw is logged with its traceback."""
    if isinstance(error, TalewrightError):
        return error
    log.error("Unexpected failure", exc_info=error)
    return TalewrightError(f"Something went wrong inside Talewright: {error!r}. See the terminal.")
