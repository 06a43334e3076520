"""What the survey calls, in an order that lets each call find what the earlier ones made.

`tests/benchmarks/test_survey.py` fails if pgbell offers anything that is not called here.
"""

import csv
import json
from functools import partial
from time import perf_counter
from types import SimpleNamespace

from app.auth.unsubscribe import Grant, UnsubscribeTokens
from app.catalogue import read_source
from app.dev.ports import LOOPBACK, free_port
from benchmarks.callers import PATIENCE, Call, Caller
from tests.support.command import API_KEY
from tests.support.database import query
from tests.support.receivers import PushSubscriber

HELLO = {"type": "MESSAGE", "data": {"message": "Hello"}}
ITEMS = "/api/notifications"
FUTURE = "2099-01-01T00:00:00Z"
MAILINGS = 5
TYPE = """
[types.{name}]
format = "markdown"
category = "{category}"
channels = {channels}
group = true
url = "/orders/{{{{ id }}}}"
data = {{ id = "number?", by = "string?" }}
actions = [{{ id = "accept", url = "/accept", label.en = "Accept" }}]
text.en = {{ title = "**{{{{ by }}}}** changed {name}", body = "{name}: {{{{ groupSize }}}}" }}
"""
REMINDER = """
[types.REMINDER]
channels = ["inbox", "mail"]
mail_after = "1d"
text.en.title = "Still unread"
"""
# Each message's options are those given, with {n} replaced by its number.
SEND_MANY = """SELECT count(pgbell.notify(%s, %s, '{}', replace(%s, '{n}', n::text)::jsonb))
    FROM generate_series(1, %s) n"""
SUBSCRIBE_MANY = """SELECT count(pgbell.subscribe('topic-' || n, '{ana}', %s))
    FROM generate_series(1, %s) n"""
SET_ASIDE = """INSERT INTO pgbell.failed_commands (stamp, kind, tenant, body, called_at, error)
    SELECT nextval('pgbell.stamps'), 'resolve', %s, jsonb_build_object('key', n::text), now(),
        'XX000'
    FROM generate_series(1, %s) n"""


class Calls(Caller):
    """`ana` has `size` items, and lists are as long as their limits allow."""

    def __init__(self, server, connection, folder, tenant, size):
        super().__init__(server, connection, folder, tenant)
        self.size = size
        self.reader = server.reader("ana", tenant=tenant)
        self.crowd = [f"user-{number}" for number in range(min(size, 10_000))]
        self.some = self.crowd[:1000]
        self.inbox = f"an inbox of {size:,}"
        self.many, self.few = (f"{len(names):,} recipients" for names in (self.crowd, self.some))
        self.mails = f"{MAILINGS * len(self.crowd):,} mails"
        self.count = f"{len(self.crowd):,}"

    def all(self, commands):
        self.server.database.pgbell("types", "load", "--force", self.catalogue(0))
        yield from self.importing()
        yield from self.sending()
        yield from self.functions()
        if commands:
            # Before any mail is skipped for lack of a mail server, which it reports as a fault.
            yield self.command("doctor", "", f"--url={self.server.url}")
        yield from self.crowding()
        yield from self.reading()
        yield from self.choosing()
        # With no mail server set, each of its mails is recorded as skipped.
        for _ in range(MAILINGS):
            mailed = self.server.host.send(
                self.crowd, "PASSWORD_CHANGED", {"via": "reset"}, tenant=self.tenant
            )
        yield from self.asking(mailed)
        yield from self.console(mailed)
        if commands:
            yield from self.commands()
        yield from self.many_types()
        yield from self.erasing()

    def catalogue(self, more):
        """The starter types, `REMINDER`, `ORDER`, and some more."""
        types = [TYPE.format(name="ORDER", category="orders", channels=["inbox"])]
        types += [
            TYPE.format(name=f"T{n}", category=f"c{n // 10}", channels=["inbox", "mail", "push"])
            for n in range(more)
        ]
        path = self.folder / f"types-{more}.toml"
        path.write_text(read_source(None) + REMINDER + "".join(types), "utf-8")
        return path

    def history(self, recipient, form="jsonl"):
        path = self.folder / f"{recipient}.{form}"
        row = {**HELLO, "recipient": recipient, "tenant": self.tenant}
        row["createdAt"] = "2024-01-01T00:00:00Z"
        rows = [{**row, "sourceId": f"{recipient}{n}"} for n in range(self.size)]
        with path.open("w") as file:
            if form == "csv":
                table = csv.DictWriter(file, rows[0])
                table.writeheader()
                table.writerows({**one, "data": json.dumps(one["data"])} for one in rows)
            elif form == "json":
                json.dump(rows, file)
            else:
                file.write("\n".join(map(json.dumps, rows)))
        return path

    def send_many(self, input, type, to, **options):
        options = json.dumps({"tenant": self.tenant, **options})
        arguments = type, to, options, len(self.crowd)
        return self.sql("notify", f"{self.count} {input}", SEND_MANY, *arguments)

    def importing(self):
        rows = f"{self.size:,} rows"
        yield self.command("import", f"--dry-run, {rows}", "--dry-run", self.history("ana", "json"))
        yield self.command("import", rows, self.history("ana"))
        yield self.command("import", f"the same {rows} as CSV", self.history("ana", "csv"))

    def sending(self):
        host, many, tenant = self.server.host, self.many, {"tenant": self.tenant}
        members = {"topic": "all", "recipients": self.crowd}
        profiles = [{"id": one, "email": "all@example.com", **tenant} for one in self.some]
        data = {"message": "Hello", "numbers": list(range(len(self.crowd)))}
        yield self.route(host, "PUT /api/recipients", self.few, {"recipients": profiles})
        yield self.post("/api/topics/subscribe", many, members)
        for input, batch in {
            self.few: [{**HELLO, "to": [one], **tenant} for one in self.some],
            f"{self.few}, each in a tenant": [
                {**HELLO, "to": ["7"], "tenant": f"{self.tenant}-{one}"} for one in self.some
            ],
        }.items():
            yield self.route(host, "POST /api/messages/batch", input, {"messages": batch})
        for input, message in {
            many: {"to": self.crowd, "key": "named"},
            f"a topic of {many}": {"topics": ["all"], "key": "topic"},
            f"a topic, except all its {many}": {"topics": ["all"], "except": self.crowd},
            f"everyone, {many}": {"everyone": True},
            f"data of {self.count} numbers": {"to": ["ana"], "data": data},
        }.items():
            yield self.post("/api/messages", input, HELLO | message)
        yield self.post(
            "/api/messages/resolve", f"{many}, named", {"key": "topic", "to": self.crowd}
        )
        yield self.post("/api/messages/resolve", many, {"key": "named"})
        yield self.post("/api/messages/retract", many, {"key": "topic"})
        yield self.post("/api/topics/unsubscribe", many, members)

    def functions(self):
        many, crowd = self.many, self.crowd
        yield self.function("subscribe", many, "news", crowd)
        yield self.function("notify", many, "WELCOME", crowd, "{}", key="sql")
        yield self.function("resolve", many, "sql")
        yield self.function("retract", many, "sql")
        yield self.function("unsubscribe", many, "news", crowd)
        yield self.function("set_recipient", self.inbox, "ana", '{"email": "ana@example.com"}')
        yield self.function("unread_count", self.inbox, "ana")
        yield self.function("sent", self.inbox, "ana")
        # One query string is one transaction, so the server's writer cannot do the work.
        sends = "WELCOME", ["cy"], json.dumps({"tenant": self.tenant}), len(crowd)
        yield self.sql(
            "flush", f"{self.count} sends", f"{SEND_MANY}; SELECT pgbell.flush()", *sends
        )

    def crowding(self):
        """Many of everything else that one recipient, key or actor can have."""
        options = json.dumps({"tenant": self.tenant})
        topics = [f"topic-{n}" for n in range(1, 101)]
        count = self.count
        yield self.sql("subscribe", f"{count} topics", SUBSCRIBE_MANY, options, len(self.crowd))
        yield self.post("/api/messages", "100 topics", {**HELLO, "topics": topics})
        yield self.send_many("with one key", "WELCOME", ["cy"], key="busy", actor="dee")
        yield self.function("resolve", f"a key with {count} messages", "busy")
        yield self.function("retract", f"a key with {count} messages", "busy")
        yield self.send_many("with a key each", "WELCOME", ["cy"], key="key-{n}", actor="dee")
        yield self.send_many("idempotent", "WELCOME", ["cy"], idempotencyKey="once-{n}")
        yield self.send_many("repeated", "WELCOME", ["cy"], idempotencyKey="once-{n}")
        yield self.send_many("with mail that waits", "REMINDER", ["ana"])
        for _ in range(MAILINGS):
            self.server.host.send(self.crowd, "REMINDER", tenant=self.tenant)
        yield self.send_many("scheduled", "WELCOME", ["ana"], sendAt=FUTURE)
        yield self.send_many("actors in one group", "ORDER", ["ana"], key="group", actor="user-{n}")
        group = {"type": "ORDER", "to": ["ana"], "key": "group", "actor": "eve"}
        yield self.post("/api/messages", f"into a group of {count}", group)
        yield self.function("erase", f"an actor in a group of {count}", "eve", authored=True)

    def reading(self):
        route = partial(self.route, self.reader, input=self.inbox)
        page = self.reader.page()
        group, item = page["items"][0]["id"], page["items"][-1]["id"]
        yield route(f"GET {ITEMS}", input=f"100 from {self.inbox}", limit=100)
        yield route(f"GET {ITEMS}", input=f"no match in {self.inbox}", type="TEST", status="read")
        yield route(f"GET {ITEMS}", input=f"a rare category in {self.inbox}", category="orders")
        yield route(f"GET {ITEMS}/unread-count")
        yield Call(f"GET {ITEMS}/stream", self.inbox, lambda: self.reader.stream().close())
        for action in ("read", "unread", "archive", "unarchive"):
            yield route(f"POST {ITEMS}/{{id}}/{action}", fill=item)
        yield route(f"POST {ITEMS}/{{id}}/snooze", body={"until": FUTURE}, fill=item)
        yield route(f"DELETE {ITEMS}/{{id}}", fill=item)
        yield route(f"POST {ITEMS}/{{id}}/restore", fill=item)
        on_group = partial(route, input=f"a group of {self.count}", fill=group)
        yield on_group(f"POST {ITEMS}/{{id}}/actions", body={"action": "accept"})
        for action in ("unread", "mute", "unmute"):
            yield on_group(f"POST {ITEMS}/{{id}}/{action}")
        ids = [one["id"] for one in self.reader.page(limit=100)["items"]]
        for action in ("dismiss", "restore"):
            yield route(f"POST {ITEMS}/bulk", body={"ids": ids, "action": action})
        rare = f"a rare category in {self.inbox}"
        yield route(f"POST {ITEMS}/read-all", input=rare, body={"category": "orders"})
        for action in ("test", "seen", "read-all"):
            yield route(f"POST {ITEMS}/{action}")
        yield Call(
            f"GET {ITEMS}/stream",
            f"from before a read-all of {self.size:,}",
            lambda: self.reader.stream(page["cursor"]).close(),
        )

    def choosing(self):
        route = partial(self.route, self.reader)
        # With no push service set up, nothing is ever pushed to these.
        browser = PushSubscriber(SimpleNamespace(url=f"https://{LOOPBACK}:{self.server.port}"))
        yield route("GET /api/me")
        for name, value in {"digest": {"every": "daily"}, "timezone": "Europe/Athens"}.items():
            yield route("PATCH /api/preferences", f"{name}, {self.count} mails wait", {name: value})
        for method in ("POST", "DELETE"):
            yield route(f"{method} /api/push-subscriptions", body=browser.subscription)
            yield route(f"{method} /api/devices", body={"service": "fcm", "token": self.tenant})

        owner = "SELECT id FROM pgbell.inboxes WHERE tenant = %s AND recipient = 'ana'"
        inbox = self.server.database.value(owner, [self.tenant])
        tokens = UnsubscribeTokens(SimpleNamespace(rows=self.server.database.query))

        def follow_link(name):
            call = self.route(self.server.anonymous, name, token=tokens.sign(Grant(inbox, "")))
            return call.run()

        for name in ("GET /api/unsubscribe", "POST /api/unsubscribe"):
            yield Call(name, "", partial(follow_link, name))

    def asking(self, mailed):
        route = partial(self.route, self.server.host)
        within = partial(route, tenant=self.tenant)
        bounce = {"email": "all@example.com", "kind": "bounce"}
        yield within("GET /api/recipients/notifications", self.inbox, id="ana")
        yield within("GET /api/recipients/export", self.inbox, id="ana")
        yield within("GET /api/messages/{id}", self.many, fill=mailed)
        yield within("GET /api/messages/{id}", "one of them", fill=mailed, recipient="user-9")
        yield within("GET /api/deliveries/failures", self.many)
        yield within("GET /api/deliveries/failures", "no match", channel="sms")
        yield self.post("/api/deliveries/retry", self.mails, {"unconfigured": True})
        for method in ("POST", "DELETE"):
            yield route(f"{method} /api/bounces", f"the address of {self.few}", bounce)
        yield route("GET /client/{name}", fill="pgbell.js")
        yield route("GET /client/texts/{language}", fill="el")
        for path in ("/api/openapi.json", "/healthz", "/readyz", "/metrics"):
            yield route(f"GET {path}")

    def console(self, mailed):
        page, tenant = self.page, self.tenant
        yield page("GET /console/sign-in")
        yield page("POST /console/sign-in", key=API_KEY)
        for window in ("hour", "week"):
            yield page("GET /console", window, window=window)
        for window in ("day", "month"):
            yield page("GET /console/figures", window, window=window)
        for input, text in {
            "a recipient": "ana",
            f"the address of {self.few}": "all@example.com",
            f"a key with {self.count} messages": "group",
            "a message's id": mailed,
        }.items():
            yield page("GET /console/search", input, q=text)
        for only in (
            {},
            {"view": "inbox"},
            {"type": "NONE"},
            {"channel": "sms"},
            {"outcome": "failed"},
        ):
            input = ", ".join([self.inbox, *only.values()])
            yield page("GET /console/recipients", input, id="ana", tenant=tenant, **only)
        for input, only in {
            "the latest": {},
            "no such type": {"type": "NONE"},
            "no such tenant": {"tenant": "none"},
            f"the address of {self.few}": {"recipient": "all@example.com"},
            f"a key in {self.inbox}": {"recipient": "ana", "key": "named"},
            self.many: {"id": mailed},
        }.items():
            yield page("GET /console/messages", input, **only)
        yield page("GET /console/failures", self.many)
        yield page("POST /console/retry", self.many, message=mailed, tenant=tenant)
        yield page("POST /console/dismiss", self.many, tenant=tenant)
        yield page("GET /console/failures", f"{self.many}, dismissed", view="dismissed")
        query(self.connection, SET_ASIDE, [tenant, len(self.crowd)])
        yield page("GET /console/failures", f"{self.count} commands set aside")
        yield page("POST /console/retry-commands", f"{self.count} commands")
        mail = {"name": "PASSWORD_CHANGED", "recipient": "ana", "tenant": tenant}
        yield page("GET /console/types", "one type", **mail)
        yield page("POST /console/types", "a test", action="send", **mail)
        for method in ("GET", "POST"):
            yield page(f"{method} /console/types/{{channel}}", fill="mail", **mail)

    def commands(self):
        tenant, url = f"--tenant={self.tenant}", f"--url={self.server.url}"
        role = f"host_{self.tenant}"
        self.server.database.query(f"CREATE ROLE {role}", superuser=True)
        yield self.command("send", self.few, "MESSAGE", *self.some, "--message=Hello", tenant)
        yield self.command("retry", self.mails, "--all", "--unconfigured", tenant)
        yield self.command("token", "", "ana", tenant)
        yield self.command("grant", "", role)
        for name in ("vapid", "new-history"):
            yield self.command(name, "")
        yield Call("pgbell render", self.inbox, self.render)
        yield self.daemon("tail", "unread-count", "ana", tenant, url)
        yield self.daemon("serve", "Serving at", f"--bind={LOOPBACK}:{free_port()}")
        yield self.daemon("worker", "Working")
        place = f"--port={free_port()}", f"--folder={self.folder / f'dev-{self.tenant}'}"
        yield self.daemon("dev", "is running at", *place, env={"DATABASE_URL": None})

    def render(self):
        asked = "SELECT pgbell._snapshot('ana', %s)::text"
        [(snapshot,)] = query(self.connection, asked, [json.dumps({"tenant": self.tenant})])
        start = perf_counter()
        self.server.database.pgbell("render", input=snapshot, timeout=PATIENCE)
        return perf_counter() - start

    def many_types(self):
        names = [f"T{number}" for number in range(len(self.some))]
        types, path = f"{len(names):,} types", self.catalogue(len(names))
        switches = {"types": {name: {"mail": False} for name in names}}
        host, reader = (partial(self.route, one) for one in (self.server.host, self.reader))
        ana = {"id": "ana", "tenant": self.tenant}
        yield self.command("types check", types, path)
        yield self.command("types load", types, path)
        yield host("GET /api/types", f"{types}, just loaded")
        yield host("GET /api/types", types)
        for form in ("toml", "typescript", "python"):
            yield self.command("types export", f"{types}, {form}", f"--format={form}")
        yield self.command("migrate", types, env={"PGBELL_TYPES": path})
        yield self.command("schema", types, env={"PGBELL_TYPES": path})
        yield reader("PATCH /api/preferences", types, switches)
        yield reader("GET /api/preferences", types)
        yield host("PATCH /api/recipients/preferences", types, switches, **ana)
        yield host("GET /api/recipients/preferences", types, **ana)
        yield host("PUT /api/tenants", types, {"id": self.tenant, "preferences": switches})
        yield host("GET /api/tenants", types, id=self.tenant)
        settings = json.dumps({"name": "Acme", "preferences": switches})
        yield self.sql(
            "set_tenant", types, "SELECT pgbell.set_tenant(%s, %s)", self.tenant, settings
        )
        yield self.function(
            "notify", f"{self.few}, with defaults for {types}", "T0", self.some, "{}"
        )
        yield self.page("GET /console/types", types)
        yield self.page("GET /console/recipients", f"choices for {types}", **ana)
        yield self.page("POST /console/sign-out")

    def erasing(self):
        host, tenant = self.server.host, self.tenant
        yield self.function("erase", f"the author of {self.count}", "dee", authored=True)
        yield self.route(host, "DELETE /api/recipients", self.inbox, id="ana", tenant=tenant)
        yield self.route(host, "DELETE /api/tenants", self.many, id=tenant)
        self.server.database.pgbell("import", self.history("bo"), timeout=PATIENCE)
        yield self.function("erase", self.inbox, "bo")
        yield self.post("/api/messages", f"{self.many}, all new", {**HELLO, "to": self.crowd})
        yield self.sql("erase_tenant", self.many, "SELECT pgbell.erase_tenant(%s)", tenant)
