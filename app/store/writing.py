"""The host's writes over HTTP. The SQL side checks them, so a body travels there as it came."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import gevent
from gevent.lock import Semaphore

from ..batcher import Batcher
from ..errors import DatabaseFaultError, InvalidError, ProblemError, UnavailableError
from . import writer
from .database import Database, failure

# Small sends share a commit. So do single large ones, apart, so as not to keep the small waiting.
# A large batch gains nothing from sharing.
SMALL_BYTES = 16 * 1024
LARGE_BYTES = 80 * 1024
# How many calls with a large request may be in the database: one is checked while another is
# stored. More would hold connections that readers need, and stand before small sends in the queue.
LARGE_SLOTS = 2
# A lock was held too long, by something other than the writer.
BUSY = ("55P03", "40P01")
BUSY_SECONDS = 5
RETRY_SECONDS = 0.1
STATEMENT_SECONDS = 30
# How long a request waits for its tenant's backlog, and then for its own commands.
FINISH_SECONDS = 45
# A retract or a resolve waits only this long for its items; the rest change in the background.
ITEMS_SECONDS = 0.5


class Request(NamedTuple):
    """`body` is a JSON object with `size` commands in a list under `key`."""

    body: bytes
    key: str
    size: int
    # Whether the caller wrote the list, so that an error should say where in it.
    listed: bool

    @classmethod
    def single(cls, body: bytes) -> "Request":
        return cls(b'{"messages":[%b]}' % body, "messages", 1, listed=False)

    def locate(self, index: int, problem: str) -> str:
        """A command's problem, which starts with its field, as the caller would name the field."""
        if not self.listed:
            return problem
        whole = problem == "body: must be a JSON object"
        return f"{self.key}[{index}]" + (problem.removeprefix("body") if whole else f".{problem}")


class Result(NamedTuple):
    """What `pgbell._submit` says of some requests. With any of the last three, none was stored."""

    # For each refused request: its place, and the `index` and `problem` of its first bad command.
    problems: Sequence[dict[str, Any]] = ()
    ids: Sequence[str] = ()
    matched: int | None = None
    # The `index` and `stamp` of each command that is committed, but not yet wholly applied.
    unfinished: Sequence[dict[str, int]] | None = None
    # The tenants whose commands below the stamp `arrived` must be applied first.
    arrived: int | None = None
    behind: Sequence[str] = ()
    # The index of a command whose idempotency key was used for other content.
    clash: int | None = None
    failure: str | None = None


class Outcome(NamedTuple):
    ids: Sequence[str]
    # How many messages a retract or resolve matched.
    matched: int | None
    # The stamps of commands that are committed, but that the background has yet to finish.
    unfinished: list[int]


class Requests:
    """`count_sent` is told how many messages each commit has accepted."""

    def __init__(
        self, database: Database, count_sent: Callable[[int], None] = lambda _: None
    ) -> None:
        self._database = database
        self._count_sent = count_sent
        self._small = Batcher(self._send_together, 128)
        self._large = Batcher(self._send_together, 16)
        self._retrying = Semaphore()
        self._large_slots = Semaphore(LARGE_SLOTS)

    def perform(self, kind: str, request: Request) -> Outcome:
        """Check, apply and commit a request's commands: all of them or none.

        Only a retract, a resolve or an erase may return unfinished.
        """
        deadline = time.monotonic() + FINISH_SECONDS
        shared = self._share(request) if kind == "send" else None
        outcome = shared or self._perform_alone(kind, request, deadline)
        if isinstance(outcome, ProblemError):
            raise outcome
        return self._finish(kind, outcome, deadline) if outcome.unfinished else outcome

    def _share(self, request: Request) -> Outcome | ProblemError | None:
        if len(request.body) <= SMALL_BYTES:
            return self._small(request)
        if len(request.body) <= LARGE_BYTES and request.size == 1:
            return self._large(request)
        return None

    def _submit(self, kind: str, requests: list[Request], arrived: int | None = None) -> Result:
        bodies = b"[%b]" % b",".join([request.body for request in requests])
        timeout = 5 + min(len(bodies) / 100_000, STATEMENT_SECONDS)
        arguments = (kind, requests[0].key, bodies.decode(), arrived)
        is_small = len(requests[0].body) <= SMALL_BYTES
        with nullcontext() if is_small else self._large_slot(timeout):
            result = Result(**self._database.call("_submit", *arguments, timeout=timeout))
        if kind == "send":
            self._count_sent(len(result.ids))
        return result

    @contextmanager
    def _large_slot(self, timeout: float) -> Iterator[None]:
        if not self._large_slots.acquire(timeout=timeout):
            raise UnavailableError("too many large requests are waiting for the writer")
        try:
            yield
        finally:
            self._large_slots.release()

    def _submit_patiently(self, kind: str, request: Request, arrived: int | None) -> Result:
        """Each attempt at a locked row keeps the writer waiting, so they are few and far apart."""
        deadline = time.monotonic() + BUSY_SECONDS
        result = self._submit(kind, [request], arrived)
        while result.failure in BUSY and time.monotonic() < deadline:
            with self._retrying:
                gevent.sleep(RETRY_SECONDS)
                result = self._submit(kind, [request], arrived)
        return result

    def _send_together(self, requests: list[Request]) -> list[Outcome | ProblemError | None]:
        """None means that nothing of the shared transaction was stored, so each may try alone."""
        result = self._submit("send", requests)
        if result.failure or result.behind or result.clash is not None:
            return [None] * len(requests)
        return [*_share_out(result, requests)]

    def _perform_alone(
        self, kind: str, request: Request, deadline: float
    ) -> Outcome | ProblemError:
        result = self._submit_patiently(kind, request, None)
        while result.behind and result.arrived:
            writer.step(self._database)
            writer.apply_backlog(self._database, result.behind, result.arrived, deadline)
            if time.monotonic() > deadline:
                raise UnavailableError("a tenant's backlog of commands is too long to wait for")
            result = self._submit_patiently(kind, request, result.arrived)

        if result.clash is not None:
            clash = (
                "idempotencyKey: was already used for a message with other content; "
                "give each message its own key"
            )
            return ProblemError(409, "idempotency-conflict", request.locate(result.clash, clash))
        if result.failure is None:
            return _share_out(result, [request])[0]
        if result.failure.startswith(("22", "54")):
            return InvalidError("body: holds a number or a character that PostgreSQL cannot store")
        raise failure(result.failure, kind)

    def _finish(self, kind: str, outcome: Outcome, deadline: float) -> Outcome:
        def done() -> bool:
            progress = self._database.call("_progress", outcome.unfinished)
            if progress == "set aside":
                raise DatabaseFaultError(f"a {kind} was set aside; see `pgbell doctor`")
            return bool(progress == "done")

        if kind in ("retract", "resolve"):
            deadline = time.monotonic() + ITEMS_SECONDS
        if writer.work_until(self._database, done, deadline):
            return outcome._replace(unfinished=[])
        if kind in ("retract", "resolve", "erase", "erase_tenant"):
            return outcome
        raise UnavailableError(f"a {kind} is committed, but still waits to be applied")


def _share_out(result: Result, requests: list[Request]) -> list[Outcome | ProblemError]:
    problems = {problem["request"]: problem for problem in result.problems}
    outcomes: list[Outcome | ProblemError] = []
    first = 0
    for nth, request in enumerate(requests):
        if problem := problems.get(nth):
            outcomes.append(InvalidError(request.locate(problem["index"], problem["problem"])))
        else:
            end = first + request.size
            unfinished = [c["stamp"] for c in result.unfinished or () if first <= c["index"] < end]
            outcomes.append(Outcome(result.ids[first:end], result.matched, unfinished))
            first = end
    return outcomes
