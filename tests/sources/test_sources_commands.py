"""`migrate`, `types load`, `grant` and `doctor` with sources."""

import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from app.catalogue import read_source
from app.config import SettingsError, load_settings
from app.dev.postgres import program
from app.store import sources
from tests.sources.helpers import arrived, name, say
from tests.support.database import notify, query
from tests.support.moving import Moving
from tests.support.names import unique
from tests.support.waiting import wait_until

NEW_TYPE = '\n[types.NEW.text.en]\nlabel = "New"\ntitle = "New"\n'


def listing(*urls):
    return {"PGBELL_SOURCE_URLS": " ".join(urls)}


def allow_connections(source, allowed):
    statement = f"ALTER DATABASE {source.name} ALLOW_CONNECTIONS {allowed}"
    source.cluster.run("psql", "-d", source.cluster.url("postgres"), "-c", statement)


@pytest.mark.parametrize(
    ("urls", "words"),
    [
        ("postgresql://a:secret@h/x postgres://a:secret2@h:5432/x", "lists a@h:5432/x twice"),
        ("postgresql://a:secret@h/own", "is pgbell's own database"),
        ("postgresql://a:secret@h/x,postgresql://a:secret@h/y", "separate them by spaces"),
        ("host=h password=secret", "URL 1 of PGBELL_SOURCE_URLS is malformed"),
        ("postgresql://h/x postgresql://a:1/secret@h/y", "URL 2 .* write / as %2F"),
    ],
)
def test_a_wrong_list_is_refused_without_its_passwords(monkeypatch, urls, words):
    settings = {"DATABASE_URL": "postgresql://a@h/own", **listing(urls)}
    monkeypatch.setattr(os, "environ", settings)
    with pytest.raises(SettingsError, match=words) as raised:
        sources.configured(load_settings())
    assert "secret" not in str(raised.value)


def test_the_commands_cover_every_source_that_they_can_reach(
    database, source, empty_database, tmp_path
):
    env = listing(empty_database.url, source.url)
    allow_connections(empty_database, False)
    done = database.pgbell("migrate", env=env, check=False)
    assert done.returncode == 1
    assert f"except at {name(empty_database)}." in done.stderr
    assert f"Source {name(source)}: The schema is up to date." in done.stdout

    # One that is down and has its schema does not stop a deploy.
    allow_connections(empty_database, True)
    allow_connections(source, False)
    done = database.pgbell("migrate", env=env)
    assert f"Source {name(empty_database)}: Migrated" in done.stdout
    assert f"Source {name(source)}: Cannot reach it" in done.stderr
    (tmp_path / "types.toml").write_text(read_source(None) + NEW_TYPE)
    database.pgbell("types", "load", tmp_path / "types.toml", env=env)
    allow_connections(source, True)

    role = unique("app")
    database.query(f"CREATE ROLE {role}", superuser=True)
    database.pgbell("grant", role, env=env)
    with empty_database.connect(superuser=True) as host:
        query(host, f"SET ROLE {role}")
        notify(host, "7", "NEW")
        assert query(host, "SELECT has_table_privilege('pgbell.batches', 'SELECT')") == [(False,)]
        host.commit()

    # Under another name, pgbell's own database looks like any that holds a whole pgbell.
    own = database.superuser_url
    done = database.pgbell("doctor", env=listing(empty_database.url, source.url, own), check=False)
    first, second, third = (line for line in done.stdout.splitlines() if " source  " in line)
    assert first.startswith("ok")
    assert "Commands waiting: 1," in first
    assert role in first
    assert second.startswith("FAILED")
    assert "another catalogue" in second
    assert "pgbell's own database" in third
    assert database.cluster.password not in done.stdout + done.stderr


def test_a_source_is_not_taken_for_pgbells_own_database(source):
    assert "This database is a source" in source.pgbell("migrate", check=False).stderr


def test_a_whole_pgbell_becomes_a_source_while_its_host_sends(database, empty_database):
    old, new = database, empty_database
    role = unique("app")
    old.query(
        f"""CREATE ROLE {role}; GRANT USAGE ON SCHEMA pgbell TO {role};
        GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA pgbell TO {role}""",
        superuser=True,
    )
    old.notify("7", data={"message": "applied"})
    say(old, "in both logs")
    dump = subprocess.check_output([program("pg_dump"), "-n", "pgbell", "--no-acl", old.url])
    subprocess.run([program("psql"), "-q", new.url], input=dump, check=True, capture_output=True)
    env = listing(old.url)
    assert "holds a whole pgbell" in new.pgbell("migrate", env=env, check=False).stderr

    old.query("UPDATE pgbell.inboxes SET version = version + 1")
    assert "its inboxes differ" in new.pgbell("migrate", "--convert", env=env, check=False).stderr
    old.query("UPDATE pgbell.inboxes SET version = version - 1")

    sent, stop = [], threading.Event()

    def keep_sending():
        with old.connect(autocommit=True, superuser=True) as host:
            query(host, f"SET ROLE {role}")
            for number in count():
                notify(host, "7", data={"message": str(number)})
                sent.append(str(number))
                if stop.wait(0.003):
                    return

    def keep_rolling_back():
        with old.connect() as host:
            while not stop.wait(0.001):
                notify(host, "7")
                host.rollback()

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(keep_sending)
        # With these, some send always waits for the conversion, holding the locks that it has.
        others = [pool.submit(keep_rolling_back) for _ in range(3)]
        try:
            assert "Deleted its inboxes" in new.pgbell("migrate", "--convert", env=env).stdout
            before = len(sent)
            wait_until(lambda: len(sent) > before or sending.done())
        finally:
            stop.set()
        for one in (sending, *others):
            one.result()
    Moving(old, new).move()
    assert arrived(new) == ["applied", "in both logs", *sent]
    assert old.value("SELECT to_regclass('pgbell.items')") is None
    assert old.query("TABLE pgbell.granted_roles") == [(role,)]
