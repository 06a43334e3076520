"""Resolve and retract."""

import json

import pytest

from tests.lifecycle.spaces import (
    SqlSpace,
    StillSpace,
    after,
    assert_counts_are_exact,
    people,
)
from tests.sql.stored import step
from tests.support.database import notify, query

BOTH = pytest.mark.parametrize("end", ["resolve", "retract"])


def test_resolve_marks_a_subject_read_for_everyone(any_space):
    any_space.say(["ana", "ben"], "Before", key="k")
    any_space.say("ana", "Other", key="other")
    any_space.settle()
    stream = any_space.reader("ben").stream()
    any_space.resolve(key="k")
    any_space.say("ana", "After", key="k")
    assert stream.next("notification-changed").data["readAt"]
    assert stream.next("unread-count").data["count"] == 0
    assert any_space.titles("ana", status="unread") == ["After", "Other"]
    assert any_space.titles("ana", status="read") == ["Before"]


def test_resolve_can_be_for_some_readers(any_space):
    any_space.say(["ana", "ben"], "Plain", key="ticket:12")
    any_space.reply(["ana", "ben"], "Chris")
    any_space.reply(["ana", "ben"], "Dora")
    any_space.resolve(key="ticket:12", to=[])
    any_space.resolve(key="ticket:12", to=["ana", "stranger"])
    assert any_space.inboxes() == {"ben": 2}


def test_resolve_ends_a_snooze_and_leaves_an_archive_and_a_first_reading(space):
    reader = space.reader("ana")
    for title in ("Snoozed", "Archived", "Read"):
        space.say("ana", title, key="k")
    read, archived, snoozed = reader.items()
    read = reader.act(read, "read")
    reader.act(archived, "archive")
    reader.act(snoozed, "snooze", until=after(3600))
    assert space.resolve(key="k") == 3
    assert reader.titles(status="read") == ["Read", "Snoozed"]
    assert reader.items()[0]["readAt"] == read["readAt"]
    assert reader.items(status="archived")[0]["readAt"]


def test_retract_removes_a_subject_for_everyone(any_space):
    any_space.say(["ana", "ben"], "Before", key="k")
    any_space.settle()
    reader = any_space.reader("ben")
    page = reader.page()
    stream = reader.stream()
    any_space.retract(key="k")
    any_space.say("ana", "After", key="k")
    assert any_space.titles("ana") == ["After"]
    for events in (stream.run(), reader.stream(page["cursor"]).opening):
        assert [event.name for event in events] == ["notification-removed", "unread-count"]
        assert events[1].data["count"] == 0
    assert reader.post(f"/api/notifications/{page['items'][0]['id']}/read").status_code == 404


def test_the_answer_says_how_many_messages_matched(space):
    sent = space.say("ana", "One", key="k")
    space.say("ana", "Two", key="k")
    assert space.retract(key="unknown") == space.retract(id="unknown") == 0
    assert [space.retract(id=sent), space.retract(id=sent), space.retract(key="k")] == [1, 0, 1]


@BOTH
def test_the_answer_counts_a_send_that_is_committed_but_not_applied(database, end):
    def matched(**subject):
        body = json.dumps([{"all": [subject]}])
        return database.value("SELECT pgbell._submit(%s, 'all', %s, NULL)", [end, body])["matched"]

    with database.connect(autocommit=True) as connection:
        sent = notify(connection, "ana")
        notify(connection, "ana", key="k")
    assert [matched(id=sent), matched(key="k"), matched(key="other")] == [1, 1, 0]
    assert matched(id=sent) == matched(key="k") == 0


@BOTH
@pytest.mark.parametrize("by", ["id", "key"])
def test_an_id_in_capitals_names_its_message(any_space, end, by):
    getattr(any_space, end)(**{by: any_space.say("ana", "One").upper()})
    assert any_space.inboxes() == {}


@pytest.mark.parametrize("action", ["unread", "snooze"])
@pytest.mark.parametrize("options", [{}, {"to": ["ana"]}], ids=["everyone", "some"])
def test_a_second_resolve_reads_what_a_reader_brought_back(space, action, options):
    space.say("ana", "One", key="k")
    assert [space.resolve(key="k"), space.resolve(key="k")] == [1, 0]
    reader = space.reader("ana")
    reader.act(reader.items()[0], action, **({"until": after(3600)} if action == "snooze" else {}))
    assert reader.titles(status="read") == []
    assert space.resolve(key="k", **options) == 1
    assert reader.titles(status="read") == ["One"]


def test_a_second_resolve_ends_the_snooze_of_a_dismissed_item(space):
    space.say("ana", "One", key="k")
    space.resolve(key="k")
    reader = space.reader("ana")
    [item] = reader.items()
    reader.act(item, "snooze", until=after(3600))
    reader.dismiss(item)
    space.resolve(key="k")
    reader.act(item, "restore")
    assert reader.titles(status="read") == ["One"]


def test_a_retry_does_not_bring_a_retracted_message_back(any_space):
    sent = any_space.say("ana", "One", idempotencyKey="once")
    any_space.retract(id=sent)
    assert any_space.say("ana", "One", idempotencyKey="once") == sent
    assert any_space.titles("ana") == []


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
def test_a_retract_in_its_sends_transaction_leaves_nothing(space, isolation):
    stream = space.reader("ana").stream()
    with space.database.connect(isolation=isolation) as connection:
        inside = SqlSpace.inside(space, connection)
        inside.retract(id=inside.say("ana", "By id"))
        inside.send("ana", "PASSWORD_CHANGED", {"via": "reset"}, key="k")
        inside.retract(key="k")
        inside.say("ana", "After", key="k")
        connection.commit()
    assert [event.data.get("title") for event in stream.run()] == ["After", None]
    assert space.database.query(
        """SELECT b.version, (SELECT count(*) FROM pgbell.deliveries WHERE inbox_id = b.id)
            FROM pgbell.inboxes b WHERE tenant = %s""",
        [space.tenant],
    ) == [(1, 0)]


@BOTH
def test_a_scheduled_send_is_cancelled(database, end):
    space = StillSpace(database)
    space.say("ana", "Cancelled", key="k", sendAt=after(3600))
    getattr(space, end)(key="k")
    space.say("ben", "Scheduled afterwards", key="k", sendAt=after(3600))
    database.query("UPDATE pgbell.schedules SET due_at = now()")
    assert space.inboxes() == {"ben": 1}
    assert space.count("items") == 1


@pytest.mark.parametrize("send", [StillSpace.say, StillSpace.reply], ids=["plain", "grouped"])
def test_a_fan_out_that_is_resolved_midway_reaches_everyone_as_read(database, send):
    space = StillSpace(database)
    space.subscribe("all", people(3500))
    send(space, [], "Ben", topics=["all"], key="k")
    step(database)
    space.resolve(key="k")
    step(database)
    assert space.count("items", "state = 'unread'") == 1000 < space.count("items")
    assert space.inboxes() == {}
    assert space.count("items", "state = 'read'") == space.count("items") == 3500


def test_the_rest_of_a_fan_out_is_cancelled_by_a_retract(database):
    space = StillSpace(database)
    space.subscribe("all", people(3500))
    space.say([], "Ben", topics=["all"], key="k")
    step(database)
    space.retract(key="k")
    assert space.inboxes() == {}
    assert space.count("items", "state = 'gone'") == space.count("items") == 1000


def test_a_fan_out_skips_the_readers_it_was_resolved_for(database):
    space = StillSpace(database)
    space.subscribe("all", people(300))
    space.say(["named"], "One", topics=["all"], key="k", sendAt=after(3600))
    space.resolve(key="k", to=["named", "p00001"])
    database.query("UPDATE pgbell.schedules SET due_at = now()")
    assert space.inboxes().keys() == set(people(300)) - {"p00001"}


@pytest.mark.parametrize(
    ("end", "options", "unread"),
    [("retract", {}, {}), ("resolve", {}, {}), ("resolve", {"to": ["ana"]}, {"ben": 1100})],
)
def test_a_subject_with_many_messages_ends_in_batches(space, end, options, unread):
    with space.database.connect() as connection:
        query(
            connection,
            """SELECT pgbell.notify('WELCOME', '{ana,ben}', '{}',
                jsonb_build_object('tenant', %s, 'key', 'k')) FROM generate_series(1, 1100)""",
            [space.tenant],
        )
        connection.commit()
    space.settle()
    assert getattr(space, end)(key="k", **options) == 1100
    assert space.inboxes() == unread
    assert_counts_are_exact(space.database)


@pytest.mark.parametrize("by", ["id", "key"])
def test_a_retract_leaves_nothing_however_far_behind_its_send(database, by):
    space = StillSpace(database)
    with database.connect(isolation="REPEATABLE READ") as connection:
        sent = notify(connection, "ana", "PASSWORD_CHANGED", {"via": "reset"}, key="k")
        notify(connection, "chris", key="k", tenant="other")
        query(connection, "SELECT pgbell.notify('WELCOME', '{ben}') FROM generate_series(1, 500)")
        query(connection, "SELECT pgbell.retract(%s)", [sent if by == "id" else "k"])
        notify(connection, "dora", key="k")
        connection.commit()
    space.settle()
    reached = database.query("SELECT recipient, unread FROM pgbell.inboxes")
    assert dict(reached) == {"ben": 500, "chris": 1, "dora": 1}
    assert space.count("deliveries") == 0


def blocks_to_resolve(database, key, **options):
    """How many blocks of pgbell's tables a resolve reads, with all its steps in the background."""
    read = """SELECT sum(pg_stat_get_xact_blocks_fetched(oid)) FROM pg_class
        WHERE relnamespace = 'pgbell'::regnamespace"""
    arguments = [key, json.dumps({"tenant": "acme", **options})]
    with database.connect() as connection:
        query(connection, "SELECT pgbell.resolve(%s, %s), pgbell.flush()", arguments)
        ((blocks,),) = query(connection, read)
        connection.commit()
    return blocks


def send_one_each(database, key, names):
    options = json.dumps({"tenant": "acme", "key": key})
    sql = "SELECT pgbell.notify('WELCOME', ARRAY[name], '{}', %s) FROM unnest(%s) name"
    database.query(sql, [options, names])
    StillSpace(database).settle()


def test_a_resolve_does_not_go_over_what_its_key_has_resolved_before(database):
    space = StillSpace(database)
    send_one_each(database, "old", people(900))
    space.resolve(key="old")
    space.settle()
    database.query("VACUUM")
    blocks = {}
    for key in ("new", "old"):
        space.say("ana", "One", key=key)
        blocks[key] = blocks_to_resolve(database, key)
    assert space.inboxes() == {}
    assert 0 < blocks["old"] < 2 * blocks["new"]


def test_a_resolve_for_many_readers_of_one_message_each_grows_with_their_number(database):
    blocks = {}
    for size in (50, 500):
        names = people(size, f"of{size}-")
        send_one_each(database, f"k{size}", [*names, "ana"])
        blocks[size] = blocks_to_resolve(database, f"k{size}", to=names)
    assert StillSpace(database).inboxes() == {"ana": 2}
    assert 0 < blocks[500] < 20 * blocks[50]


def test_a_reader_who_snoozes_after_a_large_resolve_keeps_the_snooze(database):
    space = StillSpace(database)
    space.say(people(1500), "One", key="k")
    space.resolve(key="k")
    assert space.count("jobs") == 1
    database.query(
        """SELECT pgbell._apply_changes(jsonb_agg(jsonb_build_object('action', 'snooze',
            'until', '2090-01-01'::date, 'tenant', b.tenant, 'recipient', b.recipient,
            'inbox', b.id, 'item', i.message)))
        FROM pgbell.items i JOIN pgbell.inboxes b ON b.id = i.inbox_id
        WHERE b.recipient = 'p01400'"""
    )
    space.settle()
    assert space.count("items", "state = 'snoozed'") == 1


def test_only_the_large_messages_of_a_key_become_jobs(database):
    space = StillSpace(database)
    space.say(people(1001), "Large", key="k")
    send_one_each(database, "k", people(300))
    space.retract(key="k")
    assert space.count("jobs", "message IS NOT NULL") == 1
    assert space.inboxes() == {}
