"""The log loses its column for errors, as in pgbell's own database."""

from alembic import op

revision = "source_0003"
down_revision = "source_0002"

TABLES = """
-- Nothing is applied here, so this stays empty. A shared function reads it.
CREATE TABLE pgbell.failed_commands (
    stamp bigint PRIMARY KEY,
    kind text NOT NULL,
    tenant text COLLATE "C" NOT NULL,
    id uuid,
    body jsonb NOT NULL,
    called_at timestamptz NOT NULL,
    xid xid8,
    -- The SQLSTATE, a space, and PostgreSQL's message.
    error text NOT NULL
);

-- The two indexes that have a condition on the column go with it.
ALTER TABLE pgbell.commands DROP error;
-- Its condition keeps it from the queries by stamp alone, which would read all of it.
CREATE INDEX commands_by_tenant ON pgbell.commands (tenant, stamp) WHERE tenant IS NOT NULL
"""


def upgrade() -> None:
    op.execute(TABLES)
