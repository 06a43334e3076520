"""Each worker's share in applying the log: an interrupt when idle, and polling when busy.

One worker is the poller. While commands keep coming it looks every few milliseconds, and hosts
send no NOTIFY. After a quiet second it takes the sleep lock, which `pgbell._log` tries too, and
from then on a host's NOTIFY wakes it. Every worker also looks each second, so no command depends
on either lock.
"""

import time
from collections.abc import Callable
from typing import Protocol

from ..store import health, writer
from .loop import Loop

SWEEP_SECONDS = 1.0
POLL_SECONDS = 0.004
# A step costs little more for forty commands than for ten. So a busy poller rests four times as
# long as its last step took, up to this, and leaves the database's processors to the host.
LONGEST_POLL_SECONDS = 0.025
QUIET_SECONDS = 1.0
# For a poller that is idle but may not sleep, and for a worker that cannot hear a NOTIFY.
IDLE_POLL_SECONDS = 0.02
DEAF_POLL_SECONDS = 0.1

# Session locks on the LISTEN connection, so that they end when the worker stops listening. The
# first number is "pgbe" in ASCII.
_BECOME_POLLER = "SELECT pg_try_advisory_lock(x'70676265'::integer, 2)"
_WAKE_UP = "SELECT pg_advisory_unlock(x'70676265'::integer, 1)"
# Only where a host's NOTIFY is harmless. A prepared transaction cannot send one.
_FALL_ASLEEP = f"""SELECT CASE WHEN current_setting('max_prepared_transactions') = '0'
    AND pg_notification_queue_usage() < {health.QUEUE_ALARM}
    THEN pg_try_advisory_lock(x'70676265'::integer, 1) END"""


class Listening(Protocol):
    @property
    def session(self) -> object | None:
        """Stands for the LISTEN connection while it is known to hear, and is otherwise None."""

    def ask(self, sql: str) -> bool: ...


class Writer(Loop):
    """Calls `work` whenever the log that `listener` is on may have commands."""

    def __init__(
        self, work: Callable[[], writer.Step], listener: Listening, name: str = "writer"
    ) -> None:
        super().__init__(name, self._write)
        self._work = work
        self._listener = listener
        self._session: object | None = None
        self._polling = self._asleep = False
        self._found_at = self._asked_at = 0.0

    def hear(self) -> None:
        """Work was announced. The poller wakes up even if another worker gets to it first."""
        self._found_at = time.monotonic()
        self.wake()

    def _wake_if_busy(self) -> None:
        if self._asleep and time.monotonic() - self._found_at < QUIET_SECONDS:
            self._asleep = False
            self._listener.ask(_WAKE_UP)

    def _write(self) -> float:
        if self._session is not self._listener.session:
            self._session = self._listener.session
            self._polling = self._asleep = False
            self._asked_at = 0.0
        # Before the step, whose commit may have to wait behind every host that still notifies.
        self._wake_if_busy()
        began = time.monotonic()
        found, more = self._work()
        now = time.monotonic()
        if found:
            self._found_at = now
            self._wake_if_busy()
        if more:
            return 0
        if self._session is None:
            return DEAF_POLL_SECONDS
        if not self._polling and now - self._asked_at >= SWEEP_SECONDS:
            self._polling = self._listener.ask(_BECOME_POLLER)
            self._asked_at = 0.0 if self._polling else now
        if not self._polling or self._asleep:
            return SWEEP_SECONDS
        if now - self._found_at < QUIET_SECONDS:
            return min(max(POLL_SECONDS, 4 * (now - began)), LONGEST_POLL_SECONDS)
        if now - self._asked_at >= QUIET_SECONDS:
            self._asked_at = now
            self._asleep = self._listener.ask(_FALL_ASLEEP)
        # Once more before sleeping: a host may have committed, unannounced, since the last look.
        return 0 if self._asleep else IDLE_POLL_SECONDS
