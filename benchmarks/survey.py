"""Every route, host function, command and console page, timed on a small and on a large input.

A time runs until the background has finished, too. Single timings are rough: the survey shows
where to look, and a row says how fast it is.
"""

import sys
import traceback
from time import perf_counter

from benchmarks.bench import Bench
from benchmarks.callers import PATIENCE
from benchmarks.calls import Calls
from benchmarks.report import figure, markdown
from tests.support.database import query
from tests.support.server import Server
from tests.support.waiting import wait_until

SMALL, LARGE = 10, 100_000
BACKLOG = """SELECT 1 FROM pgbell.commands
    UNION ALL SELECT 1 FROM pgbell.jobs WHERE error IS NULL
    UNION ALL SELECT 1 FROM pgbell.deliveries WHERE state = 'queued' AND due_at <= now() LIMIT 1"""


def timings(connection, calls):
    """Yield each call with its milliseconds, or with None if it failed."""

    def drained():
        """Wait for the background, and give the seconds that it took."""
        start = perf_counter()
        if not query(connection, BACKLOG):
            return 0
        wait_until(lambda: not query(connection, BACKLOG), "the background", PATIENCE)
        return perf_counter() - start

    for call in calls:
        try:
            drained()
            start = perf_counter()
            seconds = call.run()
            if not isinstance(seconds, float):
                seconds = perf_counter() - start
            seconds += drained()
            yield call, 1000 * seconds
        except Exception:
            print(f"{call.name} failed", traceback.format_exc(), sep="\n", file=sys.stderr)
            yield call, None


def survey(options):
    bench = Bench(options)
    with bench.stack as stack:
        database = bench.databases.migrated()
        # The test route exists only in development.
        server = Server(database, {"PGBELL_ENV": "development"}, workers=1)
        stack.enter_context(server)
        connection = stack.enter_context(database.connect(autocommit=True))
        passes = {}
        sizes = {"first": SMALL, "small": SMALL, "large": max(round(LARGE * options.scale), SMALL)}
        for tenant, size in sizes.items():
            print(f"Surveying with {size:,}", file=sys.stderr)
            calls = Calls(server, connection, bench.folder, tenant, size)
            # The first pass only takes the costs of first use, which a command pays every time.
            passes[tenant] = list(timings(connection, calls.all(commands=tenant != "first")))

    pairs = zip(passes["small"], passes["large"], strict=True)
    found = [(call, small, large) for (_, small), (call, large) in pairs]
    found.sort(key=lambda one: -(one[2] or float("inf")))
    records = [
        {
            "Call": f"`{call.name}`",
            "Large input": call.input,
            "Small": figure(small, "ms") or "**failed**",
            "Large": figure(large, "ms") or "**failed**",
            "Growth": figure(small and large and large / small, "×"),
        }
        for call, small, large in found
    ]
    print(markdown(records))
    print(f"A small input has {SMALL} of whatever is counted.")
    if any(None in times for _, *times in found):
        sys.exit("Some calls failed.")
