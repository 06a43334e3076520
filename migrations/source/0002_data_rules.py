"""The rules for each type's data, as one JSON path."""

from alembic import op

revision = "source_0002"
down_revision = "source_0001"

TABLES = """
DROP FUNCTION IF EXISTS pgbell._checked, pgbell._problem, pgbell._message_problem,
    pgbell._data_problem;

-- Apart from `types`, whose whole rows are passed around with every delivery. Every send reads a
-- row here, so one of up to a page is left uncompressed.
CREATE TABLE pgbell.data_rules (name text COLLATE "C" PRIMARY KEY, misfit jsonpath NOT NULL)
    WITH (toast_tuple_target = 8160)
"""


def upgrade() -> None:
    op.execute(TABLES)
