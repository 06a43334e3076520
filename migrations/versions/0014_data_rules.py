"""Each type keeps the rules for its data as one JSON path."""

from alembic import op

revision = "0014"
down_revision = "0013"

TABLES = """
DROP FUNCTION IF EXISTS pgbell._problem, pgbell._message_problem, pgbell._data_problem,
    pgbell._history_row_problem;

-- Every send reads it, so a row of up to a page is left uncompressed.
ALTER TABLE pgbell.types ADD misfit jsonpath, SET (toast_tuple_target = 8160)
"""


def upgrade() -> None:
    op.execute(TABLES)
