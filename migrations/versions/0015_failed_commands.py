"""A command that is set aside leaves the log, so that a host's INSERT has fewer indexes."""

from alembic import op

revision = "0015"
down_revision = "0014"

TABLES = """
DROP FUNCTION IF EXISTS pgbell._apply_job, pgbell._catch_up;

LOCK TABLE pgbell.commands;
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
WITH failed AS (DELETE FROM pgbell.commands WHERE error IS NOT NULL RETURNING *)
INSERT INTO pgbell.failed_commands
SELECT stamp, kind, tenant, id, body, called_at, xid, error FROM failed;

-- The two indexes that have a condition on the column go with it.
ALTER TABLE pgbell.commands DROP error;
-- Its condition keeps it from the queries by stamp alone, which would read all of it.
CREATE INDEX commands_by_tenant ON pgbell.commands (tenant, stamp) WHERE tenant IS NOT NULL
"""


def upgrade() -> None:
    op.execute(TABLES)
