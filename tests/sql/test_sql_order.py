"""A command that committed before another was called comes first, whatever waits and how long."""

import json

import pytest

from tests.sql.stored import apply_commands, pending, step, titles
from tests.support.clients import answer
from tests.support.database import notify, query
from tests.support.server import Server
from tests.support.smtp import SmtpSink
from tests.support.waiting import wait_until

LEVELS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]
SEND_MANY = """SELECT count(pgbell.notify('MESSAGE', '{ana}',
    jsonb_build_object('message', n::text), jsonb_build_object('tenant', %s)))
    FROM generate_series(1, %s) n"""


def commit(database, call, isolation="REPEATABLE READ"):
    with database.connect(isolation=isolation) as connection:
        query(connection, f"SELECT {call}")
        connection.commit()


@pytest.mark.parametrize(
    ("call", "audience", "reached"),
    [
        ("subscribe('staff', '{bo}')", {"topics": ["staff"]}, {"ana", "bo"}),
        ("unsubscribe('staff', '{ana}')", {"topics": ["staff"]}, set()),
        ("erase('ana')", {"topics": ["staff"]}, set()),
        ("set_recipient('bo', '{}')", {"everyone": True}, {"ana", "bo"}),
        ("notify('WELCOME', '{bo}')", {"everyone": True}, {"ana", "bo"}),
    ],
)
def test_a_send_has_the_audience_that_was_committed_just_before(database, call, audience, reached):
    commit(database, "pgbell.subscribe('staff', '{ana}')")
    commit(database, f"pgbell.{call}")
    database.notify([], **audience)
    assert {name for name in ("ana", "bo") if "Hello" in titles(database, name)} == reached


@pytest.mark.parametrize("late", [False, True])
def test_a_schedule_goes_with_its_only_recipient_whoever_else_it_left_out(database, late):
    options = {"except": ["bo"], "sendAt": "2090-01-01T00:00:00Z"}
    with database.connect() as host:
        notify(host, ["ana", "bo"], data={"message": "About Ana"}, **options)
        if not late:
            host.commit()
        database.query("SELECT pgbell.erase('ana'), pgbell.flush()")
        host.commit()
    database.flush()
    assert database.query("SELECT ended, data FROM pgbell.messages") == [("retracted", "{}")]


def test_an_idempotency_key_belongs_to_the_send_that_committed_first(database):
    commit(database, """pgbell.notify('WELCOME', '{ana}', '{}', '{"idempotencyKey": "k"}')""")
    database.notify("ana", idempotencyKey="k")
    assert titles(database, "ana") == ["WELCOME"]


def test_a_group_and_a_plain_item_of_one_batch_stand_in_the_order_of_their_sends(database):
    reply = {"ticketId": "1", "number": 1, "subject": "s"}
    with database.connect() as connection:
        notify(connection, "ana", "HELPDESK_REPORTER_REPLIED", reply, key="k")
        notify(connection, "ana")
        connection.commit()
    database.flush()
    assert titles(database, "ana") == ["HELPDESK_REPORTER_REPLIED", "Hello"]


@pytest.mark.parametrize("way", [*LEVELS, "HTTP"])
def test_mail_goes_to_the_address_that_was_committed_before_its_send(mailing_server, way):
    server, mail = mailing_server
    database, tenant = server.database, way.replace(" ", "-").lower()
    options = f"""'{json.dumps({"tenant": tenant})}'"""
    commit(
        database, f"""pgbell.set_recipient('u2999', '{{"email": "old@example.com"}}', {options})"""
    )
    commit(
        database,
        f"""count(pgbell.set_recipient('u' || n, jsonb_build_object(
            'email', '{tenant}' || n || '@example.com'), {options}))
            FROM generate_series(1, 3000) n""",
    )
    send = (["u2999", "u3000"], "PASSWORD_CHANGED", {"via": "reset"})
    if way == "HTTP":
        server.host.send(*send, tenant=tenant)
    else:
        with database.connect(isolation=way) as connection:
            notify(connection, *send, tenant=tenant)
            connection.commit()
    for number in (2999, 3000):
        assert len(mail.wait_for(1, to=f"{tenant}{number}@example.com")) == 1


@pytest.fixture(scope="module")
def mailing_server(databases):
    with SmtpSink() as mail, Server(databases.migrated(), mail.env, workers=2) as server:
        yield server, mail


def test_an_http_send_comes_after_its_tenants_backlog_and_is_then_readable(server):
    reader = server.reader("ana", tenant="backlogged")
    server.database.query(SEND_MANY, [reader.tenant, 5000])
    server.host.say("ana", "Last", tenant=reader.tenant)
    page = reader.page(limit=2)
    assert (page["count"], [item["title"] for item in page["items"]]) == (5001, ["Last", "5000"])


def test_a_batch_too_large_for_one_step_is_readable_by_its_answer(server):
    names = [str(number) for number in range(4000)]
    messages = [{"type": "WELCOME", "to": names, "tenant": "large batch"}] * 4
    answer(server.host.post("/api/messages/batch", {"messages": messages}), 201)
    sql = "SELECT sum(unread) FROM pgbell.inboxes WHERE tenant = 'large batch'"
    assert server.database.value(sql) == 16_000


def test_a_hosts_question_is_answered_after_what_it_has_committed(server):
    server.database.query(SEND_MANY, ["asking", 3000])
    asked = {"id": "ana", "tenant": "asking"}
    assert answer(server.host.get("/api/recipients/notifications", params=asked))["count"] == 3000


@pytest.mark.parametrize("small", ["a", "z"])
def test_tenants_with_a_backlog_take_turns(database, small):
    database.query(SEND_MANY, ["m", 20_000])
    database.query(SEND_MANY, [small, 10])
    wait_until(lambda: step(database) or titles(database, "ana", small), "the small tenant")
    assert pending(database) > 10_000
    assert titles(database, "ana", small) == [str(number) for number in range(1, 11)]


def test_a_send_passes_the_fan_outs_of_its_tenant_but_stands_above_them(database):
    database.query("SELECT pgbell.subscribe('all', ARRAY(SELECT generate_series(1, 3000)::text))")
    with database.connect(autocommit=True) as connection:
        for text in "abc":
            notify(connection, [], data={"message": text}, topics=["all"])
        query(
            connection, "SELECT pgbell.unsubscribe('all', '{998}'), pgbell.subscribe('all', '{z}')"
        )
        notify(connection, "999")
    apply_commands(database)
    assert database.value("SELECT count(*) FROM pgbell.jobs") == 3
    assert titles(database, "999") == ["a", "b", "c", "Hello"]
    database.flush()
    assert [titles(database, name) for name in ("998", "z")] == [["a", "b", "c"], []]
    assert database.value("SELECT count(*) FROM pgbell.items") == 9001
