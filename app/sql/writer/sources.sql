-- pgbell's side of moving commands from a source. `source/batches.sql` is the other. These only add
-- to the log, as a host does, and so need not be the writer.

-- Puts a source's batch in the log if it follows the last one taken, and returns the last one now.
-- A command with a receipt has come before, in this batch or another, and is passed over.
CREATE OR REPLACE FUNCTION pgbell._take_batch(source text, after bigint, batch bigint, list text)
RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pgbell.sources SET position = batch WHERE name = source AND position = after;
    IF NOT FOUND THEN
        RETURN coalesce((SELECT s.position FROM pgbell.sources s WHERE s.name = source), 0);
    END IF;
    WITH offered AS MATERIALIZED (
        SELECT * FROM jsonb_populate_recordset(NULL::pgbell.command, list::jsonb) WITH ORDINALITY
    ), received AS (
        INSERT INTO pgbell.receipts (called_at, stamp)
        SELECT o.called_at, o.stamp FROM offered o ON CONFLICT DO NOTHING RETURNING stamp
    )
    INSERT INTO pgbell.commands (stamp, xid, kind, tenant, id, body, called_at)
    SELECT nextval('pgbell.stamps'), NULL, o.kind, o.tenant, o.id, o.body,
        least(o.called_at, clock_timestamp())
    -- With IS TRUE, the receipts are hashed once, where a join might read them for each command.
    FROM (
        SELECT * FROM offered o WHERE (o.stamp IN (TABLE received)) IS TRUE ORDER BY o.ordinality) o;

    -- As in `_log`, only a sleeping writer needs a NOTIFY.
    IF FOUND AND NOT pg_try_advisory_xact_lock_shared(x'70676265'::integer, 1) THEN
        PERFORM pgbell._announce('writer');
    END IF;
    RETURN batch;
END
$$;

-- Makes a worker a source's mover for some time, unless another is, and says which. This only
-- saves the source connections: two movers at once would still take each command once.
--
-- A mover that has not reached its source for 30 seconds gives way, in case another worker can.
CREATE OR REPLACE FUNCTION pgbell._lease_source(source text, worker uuid, duration interval)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL synchronous_commit = off;
    INSERT INTO pgbell.sources (name) VALUES (source) ON CONFLICT DO NOTHING;
    UPDATE pgbell.sources SET mover = worker, leased_until = clock_timestamp() + duration,
        leased_at = CASE WHEN mover = worker THEN leased_at ELSE clock_timestamp() END
    WHERE name = source AND (mover = worker OR leased_until < clock_timestamp()
        OR greatest(leased_at, heard_at) < clock_timestamp() - interval '30 s');
    RETURN FOUND;
END
$$;

-- Deletes some of the receipts that are older than `keep`.
CREATE OR REPLACE FUNCTION pgbell._purge_receipts(keep interval)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM pgbell.receipts WHERE ctid = ANY (ARRAY(
        SELECT r.ctid FROM pgbell.receipts r WHERE r.taken_at < now() - keep
        ORDER BY r.taken_at LIMIT 20000 FOR UPDATE SKIP LOCKED));
END
$$;
