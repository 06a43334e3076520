"""Plays a script on pgbell and on the model, and compares the two.

Commands that the writer finds committed together go by the order of their calls. So before a
transaction that was left open commits, the driver lets the log empty: the order is then known.
Long work may still be under way.
"""

import json
import uuid
from contextlib import ExitStack
from itertools import count
from random import Random
from typing import Any

from tests.model import stored
from tests.model.model import LATER, Called, Command, Item, Message, Model
from tests.model.scripts import CONNECTIONS, Event, Http, Script, Sql, Undone
from tests.support.database import Database, notify, query
from tests.support.server import Server
from tests.support.waiting import PATIENCE, wait_until

LOGGED = "SELECT EXISTS (SELECT FROM pgbell.commands UNION ALL SELECT FROM pgbell.failed_commands)"
LONG_WORK = "SELECT EXISTS (SELECT FROM pgbell.jobs)"
STEP_SIZE = """CREATE OR REPLACE FUNCTION pgbell._step_size() RETURNS integer
    LANGUAGE sql IMMUTABLE AS 'SELECT %s'"""
START_NOW = """UPDATE pgbell.schedules SET due_at = now()
    WHERE message = (SELECT stamp FROM pgbell.messages WHERE id = %s)"""
IS_SCHEDULED = f"SELECT {stored.SCHEDULED} FROM pgbell.messages m WHERE id = %s"
# Long work that a reader's change can overtake, as it has no inboxes to catch up.
SUBJECT_WORK = "SELECT EXISTS (SELECT FROM pgbell.jobs WHERE message IS NULL)"
ITEM_ID = """SELECT b.id, h.item FROM pgbell.inboxes b, pgbell.messages m,
    pgbell._holder(m.stamp, b.id) h WHERE b.tenant = %s AND b.recipient = %s AND m.id = %s"""
READERS_ACTIONS = (
    "read", "unread", "archive", "unarchive", "snooze", "dismiss", "dismiss", "restore", "restore",
    "act", "mute", "unmute", "read-all",
)  # fmt: skip
# The arguments that come before `options`.
ARGUMENTS = {
    "subscribe": ("topic", "recipients"),
    "unsubscribe": ("topic", "recipients"),
    "retract": ("id", "key"),
    "resolve": ("id", "key"),
    "erase": ("id",),
}


class DifferenceError(AssertionError):
    """pgbell has stored something other than the model has."""


def call_function(connection, command: Command) -> str | None:
    options = {**command.body, "tenant": command.tenant}
    if command.kind == "send":
        return notify(connection, **options)
    if command.kind == "erase_tenant":
        arguments = [options.pop("tenant")]
    elif command.kind == "set_tenant":
        # Its settings stand where the others have their options.
        arguments, options = [command.tenant], command.body
    elif command.kind == "set_recipient":
        profile = dict(command.body)
        arguments, options = [profile.pop("id"), json.dumps(profile)], {"tenant": command.tenant}
    else:
        arguments = [options.pop(name) for name in ARGUMENTS[command.kind] if name in options]
    sql = f"SELECT pgbell.{command.kind}({'%s, ' * len(arguments)}%s)"
    query(connection, sql, [*arguments, json.dumps(options)])
    return None


class Driver:
    """With no server: the writer moves only when the script says."""

    def __init__(self, database: Database, step_size: int) -> None:
        self.database = self.host_database = database
        self.step_size = step_size
        self.model = Model()
        self.calls = count()
        self.ids: dict[str, str] = {}
        # The calls of each open transaction, by its connection.
        self.uncommitted: dict[int, list[Called]] = {}

    def play(self, script: Script) -> None:
        with ExitStack() as stack:
            self.own = stack.enter_context(self.database.connect(autocommit=True))
            self.connections = [
                stack.enter_context(self.host_database.connect(autocommit=True))
                for _ in range(CONNECTIONS)
            ]
            self.finish_work()
            for table in ("inboxes", "messages", "tenants"):
                query(self.own, f"DELETE FROM pgbell.{table}")
            query(self.own, STEP_SIZE, [self.step_size])
            for action in script:
                if isinstance(action, Event):
                    getattr(self, action.name)(action.argument)
                else:
                    getattr(self, type(action).__name__.lower())(action)
            for connection in list(self.uncommitted):
                self.sql(Sql(connection, "", [], "commit"))
            self.compare()

    def holds(self, sql: str, *parameters: Any) -> bool:
        return query(self.own, sql, parameters) == [(True,)]

    def with_ids(self, command: Command) -> Command:
        """A script names a message by its label. One that was never called is unknown."""
        if command.kind in ("retract", "resolve") and "id" in command.body:
            message_id = self.ids.get(command.body["id"], str(uuid.UUID(int=0)))
            return command._replace(body={**command.body, "id": message_id})
        return command

    def called(self, command: Command, message_id: str | None) -> Called:
        if message_id:
            self.ids[command.body["data"]["label"]] = message_id
        return Called(next(self.calls), command, message_id)

    def call(self, connection, command: Command) -> Called:
        command = self.with_ids(command)
        return self.called(command, call_function(connection, command))

    def sql(self, action: Sql) -> None:
        connection = self.connections[action.connection]
        was_open = action.connection in self.uncommitted
        if not was_open:
            query(connection, f"BEGIN ISOLATION LEVEL {action.level}")
        calls = self.uncommitted.pop(action.connection, [])
        for call in action.calls:
            if isinstance(call, Undone):
                query(connection, "SAVEPOINT undone")
                for command in call.commands:
                    self.call(connection, command)
                query(connection, "ROLLBACK TO undone")
            else:
                calls.append(self.call(connection, call))
        if action.ending.startswith("flush"):
            query(connection, "SELECT pgbell.flush()")
        if action.ending == "open":
            self.uncommitted[action.connection] = calls
        elif action.ending.endswith("rollback"):
            query(connection, "ROLLBACK")
        else:
            if was_open:
                self.empty_log()
            query(connection, "COMMIT")
            self.model.commit(calls)

    def commit_together(self, _: int) -> None:
        """The open transactions commit, and the writer finds them all at once."""
        self.empty_log()
        for connection in self.uncommitted:
            query(self.connections[connection], "COMMIT")
        self.model.commit(*self.uncommitted.values())
        self.uncommitted.clear()

    def work(self, steps: int) -> None:
        for _ in range(steps):
            query(self.own, "SELECT pgbell._write_step()")
            query(self.own, "SELECT pgbell._run_chore(chore) FROM unnest(pgbell._due()) chore")

    def work_while(self, sql: str, *parameters: Any) -> None:
        for _ in range(5000):
            if not self.holds(sql, *parameters):
                return
            self.work(1)
        raise AssertionError(f"the writer makes no progress: {sql}")

    def empty_log(self) -> None:
        self.work_while(LOGGED)

    def finish_work(self) -> None:
        self.work_while(f"SELECT ({LOGGED}) OR ({LONG_WORK})")

    def cut_off(self, steps: int) -> None:
        """The writer's backend ends in the middle of a transaction."""
        with self.database.connect() as writer:
            query(writer, "SELECT pgbell._write_step() FROM generate_series(1, %s)", [steps])
            self.end_backends("pid = %s", writer.get_backend_pid())

    def end_backends(self, which: str, *parameters: Any) -> None:
        ending = f"""SELECT pg_terminate_backend(pid, {PATIENCE * 1000}) FROM pg_stat_activity
            WHERE datname = current_database() AND {which}"""
        query(self.own, ending, parameters)

    def pick(self, nth: int, fits) -> tuple[Any, Message] | tuple[None, None]:
        tenants = self.model.tenants.values()
        found = [(one, message) for one in tenants for message in one.messages.values()]
        found = [(tenant, message) for tenant, message in found if fits(message)]
        return found[-nth % len(found)] if found else (None, None)

    def start_scheduled(self, nth: int) -> None:
        """A scheduled message's time comes, and it starts as if it were the next command."""
        tenant, message = self.pick(nth, lambda message: message.state == "scheduled")
        if message:
            self.empty_log()
            query(self.own, START_NOW, [message.id])
            self.work_while(IS_SCHEDULED, message.id)
            tenant.start(message)

    def expire(self, nth: int) -> None:
        """Expiry is no command and has no place in their order, so nothing else is under way."""
        tenant, message = self.pick(nth, lambda message: message.expires)
        if message:
            self.finish_work()
            expiring = "UPDATE pgbell.messages SET expires_at = now() WHERE id = %s"
            query(self.own, expiring, [message.id])
            self.work_while("SELECT data <> '{}' FROM pgbell.messages WHERE id = %s", message.id)
            self.finish_work()
            tenant.remove(message)

    def change_items(self, seed: int) -> None:
        """The reader of one of the fullest inboxes makes changes, while fan-outs may go on."""
        random = Random(seed)
        self.work_while(f"SELECT ({LOGGED}) OR ({SUBJECT_WORK})")
        inboxes = [
            (name, recipient, items)
            for name, tenant in self.model.tenants.items()
            for recipient, items in sorted(tenant.inboxes.items())
            if items
        ]
        if inboxes:
            name, recipient, items = random.choice(sorted(inboxes, key=lambda i: -len(i[2]))[:2])
            # An item has an id only once it is there, and any change brings the inbox up to date.
            self.apply_change(name, recipient, action="seen", up_to=0)
            hidden = [item for item in items if item.dismissed or item.aside]
            for item in random.choices([*items[-3:], *hidden], k=6):
                self.change_item(name, recipient, item, random)

    def change_item(self, tenant: str | None, recipient: str, item: Item, random: Random) -> None:
        shown, action = item.messages[-1], random.choice(READERS_ACTIONS)
        taken = random.choice(["approve", "reject"]) if action == "act" else None
        found = query(self.own, ITEM_ID, [tenant or "", recipient, shown.id])
        if not found:
            raise DifferenceError(f"{recipient} has no item for {shown.label}")
        target = dict(zip(("inbox", "item"), found[0], strict=True))
        if action == "read-all":
            target = {"up_to": 2**63 - 1}
        details = {"action": action, "types": [shown.type], "until": LATER, "action_taken": taken}
        while go_on_from := self.apply_change(tenant, recipient, **target, **details):
            if action != "read-all":
                break
            target = {"up_to": go_on_from}
        self.model.tenants[tenant].change(recipient, item, action, taken)

    def apply_change(self, tenant: str | None, recipient: str, **change: Any) -> int | None:
        asked = json.dumps([{"tenant": tenant or "", "recipient": recipient, **change}])
        return query(self.own, "SELECT position FROM pgbell._apply_changes(%s)", [asked])[0][0]

    def compare(self, _: int = 0) -> None:
        self.finish_work()
        right, found = self.model.facts(), stored.facts(self.own)
        lines = [
            f"{key}: should be {right.get(key)}\n    but is {found.get(key)}"
            for key in sorted({*right, *found} - self.model.unspecified(), key=str)
            if right.get(key) != found.get(key)
        ]
        if lines:
            raise DifferenceError("\n".join(lines[:8]))


class ServerDriver(Driver):
    """With a running server, whose writer races the script."""

    def __init__(self, server: Server, step_size: int) -> None:
        super().__init__(server.database, step_size)
        self.server = server
        self.disturbed = False

    def work(self, steps: int) -> None:
        """The server needs no telling."""

    def work_while(self, sql: str, *parameters: Any) -> None:
        wait_until(lambda: not self.holds(sql, *parameters), f"the writer to end: {sql}")

    def commit_together(self, _: int) -> None:
        """A running writer could come between the commits."""

    def cut_off(self, _: int) -> None:
        self.end_backends("starts_with(application_name, 'pgbell')")
        self.disturbed = True

    def kill_server(self, _: int) -> None:
        wait_until(lambda: self.holds(f"SELECT ({LONG_WORK}) OR NOT ({LOGGED})"), "long work")
        self.server.kill()
        self.server.start()

    def request(self, commands: list[Command]):
        host, (kind, tenant, _) = self.server.host, commands[0]
        bodies = [{**command.body, "tenant": command.tenant} for command in commands]
        if len(bodies) > 1:
            return host.post("/api/messages/batch", {"messages": bodies})
        if kind == "set_recipient":
            return host.put("/api/recipients", {"recipients": bodies})
        if kind == "set_tenant":
            return host.put("/api/tenants", {"id": tenant, **commands[0].body})
        if kind == "erase":
            return host.delete("/api/recipients", params=bodies[0])
        if kind == "erase_tenant":
            return host.delete("/api/tenants", params={"id": tenant})
        folder = "topics" if kind.endswith("subscribe") else "messages"
        return host.post(f"/api/{folder}/{kind}".removesuffix("/send"), bodies[0])

    def repeatable(self, command: Command) -> Command:
        """After a cut a request may fail, and only a key makes a send's retry safe."""
        if self.disturbed and command.kind == "send" and not command.body.get("idempotencyKey"):
            return command._replace(body={**command.body, "idempotencyKey": uuid.uuid4().hex})
        return command

    def http(self, action: Http) -> None:
        commands = [self.repeatable(self.with_ids(command)) for command in action.commands]

        def answered():
            response = self.request(commands)
            return not (self.disturbed and response.status_code == 503) and [response]

        [response] = wait_until(answered, "an answer other than 503")
        if self.model.clashes(commands[0]) != (response.status_code == 409):
            raise DifferenceError(f"{commands} got {response.status_code}")
        if response.status_code == 409:
            return
        assert response.status_code in (200, 201, 204), f"{response.status_code} {response.text}"
        said = response.json() if response.status_code == 201 else {}
        self.model.commit(list(map(self.called, commands, said.get("ids", [said.get("id")]))))
