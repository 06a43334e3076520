"""What pgbell stores equals what comes of applying the commands one at a time, in one order.

To try other seeds than the usual few: MODEL_SEEDS=1000-1300 pytest tests/model --timeout 0
"""

import os
from pathlib import Path

import pytest

from tests.model.driver import DifferenceError, Driver, ServerDriver
from tests.model.scripts import Author, Event, Script
from tests.outbox.office import load_types

TYPES = Path(__file__).with_name("types.toml").read_text()
LENGTH = 60
# With the small ones, a dozen recipients make long work.
STEP_SIZES = (3, 2, 7, 1000)


def seeds(usual: int) -> range:
    first, _, last = os.environ.get("MODEL_SEEDS", f"1-{usual}").partition("-")
    return range(int(first), int(last or first) + 1)


def step_size(seed: int) -> int:
    return STEP_SIZES[seed % len(STEP_SIZES)]


@pytest.fixture
def database(database):
    load_types(database, TYPES)
    return database


def difference(driver: Driver, script: Script) -> str | None:
    try:
        driver.play(script)
    except DifferenceError as error:
        return str(error)
    return None


def test_by_sql_with_the_writer_stopped_between_any_two_steps(database):
    for seed in seeds(12):
        script = Author(seed).script(LENGTH)
        if found := difference(Driver(database, step_size(seed)), script):
            pytest.fail(f"seed {seed}:\n{found}", pytrace=False)


def test_by_sql_and_http_beside_a_running_writer(start_server):
    server = start_server(workers=2)
    for seed in seeds(3):
        script = Author(seed, http=True).script(LENGTH)
        assert not difference(ServerDriver(server, step_size(seed)), script), f"seed {seed}"


def test_with_the_server_killed_during_long_work(start_server):
    server = start_server()
    for seed in seeds(1):
        author = Author(seed, http=True)
        script = [*author.script(15), author.flood(), Event("kill_server"), *author.script(10)]
        assert not difference(ServerDriver(server, 2), script), f"seed {seed}"


def test_with_audiences_that_are_really_large(database):
    for seed in seeds(1):
        script = Author(seed, people=1500).script(15)
        assert not difference(Driver(database, 1000), script), f"seed {seed}"


@pytest.mark.parametrize(
    ("function", "answer"),
    [
        # Later commands overtake long work.
        ("_catch_up", "CASE WHEN stepping IS NULL THEN true ELSE pgbell._real($1, $2) END"),
        # A send that commits late undoes a retract or an erase.
        ("_is_marked", "false"),
    ],
)
def test_a_fault_in_the_writer_makes_a_difference(database, function, answer):
    arguments = database.value(
        "SELECT pg_get_function_arguments(%s::regproc)", [f"pgbell.{function}"]
    )
    database.query(
        f"""ALTER FUNCTION pgbell.{function} RENAME TO _real;
        CREATE FUNCTION pgbell.{function}({arguments}) RETURNS boolean RETURN {answer}"""
    )
    scripts = (Author(seed).script(LENGTH) for seed in range(1, 30))
    assert any(difference(Driver(database, 2), script) for script in scripts)
