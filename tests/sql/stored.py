"""What a database holds, for tests that run no server on it."""


def titles(database, recipient, tenant=""):
    """An inbox's items, oldest first: a MESSAGE's text, or else the type."""
    rows = database.query(
        """SELECT coalesce(m.data::jsonb ->> 'message', m.type)
        FROM pgbell.inboxes b
        JOIN pgbell.items i ON i.inbox_id = b.id JOIN pgbell.messages m ON m.stamp = i.latest
        WHERE b.tenant = %s AND b.recipient = %s ORDER BY i.position""",
        (tenant, recipient),
    )
    return [title for (title,) in rows]


def pending(database):
    """How many commands wait for the writer."""
    return database.value("SELECT count(*) FROM pgbell.commands")


def traces(database):
    """How many rows sending has left, in all the tables that it writes."""
    tables = ("commands", "messages", "inboxes", "items", "schedules", "jobs", "deliveries")
    counts = " + ".join(f"(SELECT count(*) FROM pgbell.{table})" for table in tables)
    return database.value(f"SELECT {counts}")


def is_settled(database):
    """Whether the writer has nothing left to apply."""
    return database.value(
        """SELECT NOT EXISTS (SELECT FROM pgbell.commands) AND NOT EXISTS (SELECT FROM pgbell.jobs)
        AND NOT EXISTS (SELECT FROM pgbell.failed_commands)
        AND NOT pgbell._due() && '{schedules,expiries,snoozes}'"""
    )


def step(database, times=1):
    """Do short steps of the writer, on a database with no server."""
    for _ in range(times):
        database.query("SELECT pgbell._write_step()")


def apply_commands(database):
    """Apply what is waiting, and of the long work only what a command cannot pass."""
    database.query("SELECT pgbell._apply_waiting(NULL)")
    while pending(database):
        database.query("SELECT pgbell._run_jobs(NULL, false), pgbell._apply_waiting(NULL)")
