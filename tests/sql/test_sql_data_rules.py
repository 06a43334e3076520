"""A type's fields become JSON paths. They must judge as the catalogue does, whatever they quote."""

import json
from itertools import product

import pytest
from psycopg2 import errors

from app.catalogue.fields import CHOICE, KINDS, Field
from app.store import types
from tests.support.database import notify, query

CHOICES = ("a", 'say "%s"', "back\\slash\n", "$x || @", "ü🔔")
FIELDS = [
    Field("size", kind, optional, CHOICES if kind == CHOICE else ())
    for kind, optional in product([*KINDS, CHOICE], (False, True))
]
LINKS = ["/", "//a", "/a b", "/a\n", "/\\a", "HTTPS://a/ü", "https://", "http://?", "ftp://a"]
VALUES = [None, "", "A", 0, 1.5, False, {}, {"size": 1}, [None], ["a"], [[]], *CHOICES, *LINKS]


def load(database, **declared):
    rest = {"channels": ["inbox"], "off": [], "mandatory": False, "grouped": False, "delays": {}}
    rules = [{"name": name, "fields": [field.rule()], **rest} for name, field in declared.items()]
    assert database.value(
        types.load_sql("", rules, database.value("SELECT catalogue_id FROM pgbell.state"))
    )


def problem(connection, type, data):
    try:
        notify(connection, "ana", type, data)
    except errors.InvalidParameterValue as error:
        return error.diag.message_primary
    return None


def test_a_value_is_taken_exactly_if_its_field_accepts_it(database):
    load(database, **{f"T{nth}": field for nth, field in enumerate(FIELDS)})
    with database.connect(autocommit=True) as connection:
        for nth, field in enumerate(FIELDS):
            absent = None if field.optional else "data.size: is required"
            assert problem(connection, f"T{nth}", {"other": 1}) == absent
            assert problem(connection, f"T{nth}", {"size": None}) == absent
            for value in VALUES[1:]:
                found = problem(connection, f"T{nth}", {"size": value})
                if field.accepts(value):
                    assert found is None, (field, value)
                else:
                    assert found.startswith("data.size: must be "), (field, value)


def test_a_field_may_have_tens_of_thousands_of_choices(database):
    load(database, FLIGHT=Field("to", CHOICE, False, tuple(map(str, range(30_000)))))
    with database.connect(autocommit=True) as connection:
        assert problem(connection, "FLIGHT", {"to": "29999"}) is None
        assert problem(connection, "FLIGHT", {"to": "30000"}).startswith("data.to: must be one of")


def test_a_new_catalogue_replaces_the_old_rules(database):
    load(database, ORDER=Field("id", "string", False))
    load(database, ORDER=Field("id", "number", False))
    with database.connect(autocommit=True) as connection:
        assert problem(connection, "ORDER", {"id": "7"}) == "data.id: must be a JSON number"
        assert "is not in the catalogue" in problem(connection, "MESSAGE", {"message": "Hi"})


def test_rules_that_are_not_compiled_yet_still_hold(database):
    """So a type looks to a transaction whose snapshot is older than the migration."""
    database.query("DELETE FROM pgbell.data_rules")
    with database.connect(autocommit=True) as connection:
        assert problem(connection, "MESSAGE", {"message": "Hi"}) is None
        assert problem(connection, "MESSAGE", {"message": 1}).startswith("data.message: must be")


def test_a_long_name_is_refused_though_the_hosts_table_compressed_it(connection):
    query(connection, "CREATE TEMP TABLE sends (options jsonb)")
    query(connection, "INSERT INTO sends VALUES (%s)", [json.dumps({"key": "k" * 3000})])
    assert query(connection, "SELECT pg_column_size(options) < 256 FROM sends") == [(True,)]
    with pytest.raises(errors.InvalidParameterValue, match="key: must be 1 to 255"):
        query(connection, "SELECT pgbell.notify('WELCOME', '{ana}', '{}', options) FROM sends")
