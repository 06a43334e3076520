"""Each command arrives once and in order, whatever befalls the mover or either database."""

import json
from itertools import count
from types import SimpleNamespace
from uuid import uuid4

import psycopg2
import pytest

from app.background import mover
from tests.model.driver import STEP_SIZE
from tests.sources.helpers import arrived, say
from tests.support.database import notify, query
from tests.support.moving import Moving

AGE = "UPDATE pgbell.batches SET taken_at = taken_at - interval '49 hours'"


@pytest.fixture
def backup(databases):
    """A copy of a database as it is now. To use it in the other's place is a restore."""
    made = []

    def copy(database):
        made.append(databases._copy(database.name))
        return made[-1]

    yield copy
    for one in made:
        databases.drop(one)


def test_the_mover_may_die_before_or_after_any_commit(source, database, moving):
    source.query(STEP_SIZE, [2])
    sent = []
    for life in count():
        texts = [f"{life}.{nth}" for nth in range(3)]
        say(source, *texts)
        sent += texts
        lived = moving.move(life=life)
        moving.move()
        if lived:
            break
    assert life > 15
    assert arrived(database) == sent


def test_a_restored_source_repeats_nothing_and_may_use_its_stamps_again(
    source, database, moving, backup
):
    say(source, "taken")
    moving.move()
    say(source, "batched")
    source.query("SELECT pgbell._make_batch(0)")
    say(source, "logged")
    restored = backup(source)
    say(source, "later")
    moving.move()

    say(restored, "new")
    Moving(restored, database).move()
    assert arrived(database) == ["taken", "batched", "logged", "later", "new"]
    assert database.value("SELECT count(*) - count(DISTINCT stamp) FROM pgbell.receipts") == 1


def test_a_mover_that_was_frozen_takes_nothing(source, database, moving):
    say(source, "a")
    moving.move(steps=1)
    [(number, commands)] = source.query("SELECT number, commands FROM pgbell.batches")
    say(source, "b")
    moving.move()
    newest = source.value("SELECT max(number) FROM pgbell.batches")
    database.query("DELETE FROM pgbell.receipts")
    assert (
        database.value("SELECT pgbell._take_batch('source', 0, %s, %s)", [number, commands])
        == newest
    )
    assert arrived(database) == ["a", "b"]


def test_a_restored_pgbell_gets_again_what_it_had_taken(source, database, moving, backup):
    say(source, "applied")
    moving.move()
    database.flush()
    say(source, "logged")
    moving.move()
    restored = backup(database)
    say(source, "forgotten")
    say(source, "private", to="8")
    moving.move()
    source.query("SELECT pgbell.erase('8')")
    moving.move()

    say(source, "new")
    Moving(source, restored).move()
    assert arrived(restored) == ["applied", "logged", "forgotten", "new"]
    assert arrived(restored, "8") == []


def test_what_must_come_again_counts_as_waiting_and_comes_in_large_batches(
    source, database, moving, backup
):
    restored = backup(database)
    with source.connect() as late:
        notify(late, "7", data={"message": "late"})
        for text in "abc":
            say(source, text)
            moving.move()
        late.commit()
    moving.move()

    Moving(source, restored).move(steps=1)
    assert restored.value("SELECT waiting FROM pgbell.sources") == 4
    assert arrived(restored) == arrived(database) == ["a", "b", "c", "late"]
    assert database.value("SELECT waiting FROM pgbell.sources") == 1


def test_a_tenants_backlog_does_not_hold_up_another_tenant(source, database, moving):
    source.query(STEP_SIZE, [4])
    say(source, *"abcdefghij", tenant="busy")
    say(source, "urgent")
    moving.move(steps=1)
    assert arrived(database) == ["urgent"]


@pytest.mark.parametrize(("applied_each_second", "longest"), [(2, 4), (0, 12)])
def test_a_backlog_stays_at_its_source_while_the_writer_makes_progress(
    source, database, monkeypatch, applied_each_second, longest
):
    source.query(STEP_SIZE, [2])
    database.query(STEP_SIZE, [1])
    say(source, *"abcdefghijklm")
    lengths = []

    def half_a_second(_):
        lengths.append(database.value("SELECT count(*) FROM pgbell.commands"))
        if applied_each_second:
            database.query("SELECT pgbell._write_step()")

    monkeypatch.setattr(mover, "gevent", SimpleNamespace(sleep=half_a_second))
    monkeypatch.setattr(mover, "time", SimpleNamespace(monotonic=lambda: len(lengths) / 2))
    Moving(source, database, paced=True).move()
    assert max(lengths) == longest
    assert arrived(database) == [*"abcdefghijklm"]


def test_a_worker_that_cannot_reach_a_source_gives_way_to_another(database):
    def leases(worker):
        return database.value("SELECT pgbell._lease_source('s', %s, '1 h')", [worker])

    first, second = str(uuid4()), str(uuid4())
    assert leases(first)
    database.query("UPDATE pgbell.sources SET leased_at = now() - interval '1 h', heard_at = now()")
    assert not leases(second)
    database.query("UPDATE pgbell.sources SET heard_at = now() - interval '31 s'")
    assert leases(first)
    assert leases(second)
    assert not leases(first)


def test_both_sides_are_restored_to_different_moments(source, database, moving, backup):
    say(source, "a")
    old_source = backup(source)
    say(source, "b")
    moving.move()
    old_database = backup(database)
    say(source, "in neither backup")
    moving.move()

    say(old_source, "c")
    Moving(old_source, database).move()
    Moving(old_source, old_database).move()
    assert arrived(old_database) == ["a", "b", "c"]


def test_moved_commands_are_deleted_after_their_time_and_a_later_restore_is_told(
    source, database, moving, backup, caplog
):
    say(source, "first")
    moving.move()
    restored = backup(database)
    say(source, "private")
    moving.move()
    source.query(AGE)
    say(source, "kept")
    moving.move()
    [(kept,)] = source.query("SELECT commands FROM pgbell.batches")
    assert [one["body"]["data"] for one in json.loads(kept)] == [{"message": "kept"}]
    assert not caplog.text

    Moving(source, restored).move()
    assert arrived(restored) == ["first", "kept"]
    assert caplog.text.count("are lost") == 1


def test_nothing_is_deleted_that_a_restored_pgbell_lacks(source, database, moving, backup):
    restored = backup(database)
    say(source, "a")
    moving.move()
    source.query(AGE)
    Moving(source, restored).move()
    assert arrived(restored) == ["a"]


def test_old_receipts_are_deleted(source, database, moving):
    say(source, "a", "b")
    moving.move()
    database.query(
        """UPDATE pgbell.receipts SET taken_at = now() - CASE stamp
            WHEN (SELECT min(stamp) FROM pgbell.receipts) THEN interval '33 d' ELSE '31 d' END"""
    )
    moving.move()
    assert database.value("SELECT count(*) FROM pgbell.receipts") == 1


def test_one_source_under_two_names_and_a_clone_under_its_own(source, database, moving, backup):
    say(source, "a")
    moving.move(steps=1)
    say(source, "b")
    clone = backup(source)
    Moving(source, database, "alias").move()
    say(source, "c")
    say(clone, "d")
    moving.move()
    Moving(source, database, "alias").move()
    Moving(clone, database, "clone").move()
    assert arrived(database) == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    "ending", ["retract('k')", "erase('7')", """erase('9', '{"authored": true}')"""]
)
def test_a_send_that_commits_late_undoes_nothing_and_blocks_nobody(
    source, database, moving, ending
):
    with source.connect() as late:
        notify(late, "7", key="k", actor="9")
        source.query(f"SELECT pgbell.{ending}")
        say(source, "passing", to="8")
        for _ in range(3):
            moving.move()
        assert arrived(database, "8") == ["passing"]
        late.commit()
    say(source, "afterwards", key="k", actor="9")
    for _ in range(3):
        moving.move()
    assert arrived(database) == ["afterwards"]
    assert source.value("SELECT count(*) FROM pgbell.markers") == 0


def test_a_send_retracted_in_its_own_transaction_never_shows(source, database, moving):
    source.query(STEP_SIZE, [1])
    with source.connect() as host:
        query(host, "SELECT pgbell.retract(%s)", [notify(host, "7")])
        host.commit()
    moving.move(steps=1)
    assert arrived(database) == []
    assert database.query("SELECT ended::text FROM pgbell.messages") == [("retracted",)]


def test_ids_and_data_arrive_exactly_in_batches_of_bounded_size(source, database, moving):
    data = f'{{"message": "é\\\\ %s", "n": 9007199254740993.10, "more": "{"x" * 60_000}"}}'
    ids = source.query(
        "SELECT pgbell.notify('MESSAGE', '{7}', %s) FROM generate_series(1, 20)", [data]
    )
    moving.move()
    database.flush()
    same = "SELECT id FROM pgbell.sent('7') WHERE data::text = %s::jsonb::text"
    assert database.query(same, [data]) == ids
    assert source.query("SELECT size FROM pgbell.batches ORDER BY number") == [(5,)] * 4


def test_a_source_checks_calls_and_refuses_what_needs_the_inboxes(source):
    for call, words in {
        "notify('NONE', '{7}')": "is not in the catalogue",
        """set_recipient('7', '{"email": "none"}')""": "email: must be",
        """set_recipient('7', '{"timezone": "Mars/Base"}')""": "timezone: ",
        """set_tenant('a', '{"preferences": {"types": {"NO": {"inbox": true}}}}')""": "not a type",
        "unread_count('7')": "pgbell.unread_count needs the inboxes, and this database is a source",
        "sent('7')": "pgbell.sent needs the inboxes",
        "flush()": "pgbell.flush needs the inboxes",
    }.items():
        with pytest.raises(psycopg2.Error, match=words):
            source.query(f"SELECT pgbell.{call}")
    tables = source.query("SELECT tablename FROM pg_tables WHERE schemaname = 'pgbell' ORDER BY 1")
    assert " ".join(name for (name,) in tables) == (
        "alembic_version batches commands data_rules failed_commands granted_roles log_floor "
        "markers state types"
    )
