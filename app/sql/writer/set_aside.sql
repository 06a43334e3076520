-- Whether an error is the fault of the moment and not of a command: a lost connection, a conflict
-- with another transaction, a full disk. Nothing is set aside for these.
CREATE OR REPLACE FUNCTION pgbell._is_transient(code text)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT left(code, 2) IN ('08', '25', '40', '53', '57', '58')
$$;

-- The commands and jobs that are set aside. A `number` names one of either.
CREATE OR REPLACE FUNCTION pgbell._set_aside()
RETURNS TABLE (number bigint, kind text, tenant text, message uuid, error text)
LANGUAGE sql STABLE AS $$
    SELECT c.stamp, c.kind, c.tenant, c.id, c.error FROM pgbell.failed_commands c
    UNION ALL
    SELECT j.number, j.kind, j.tenant,
        (SELECT m.id FROM pgbell.messages m WHERE m.stamp = j.message), j.error
    FROM pgbell.jobs j WHERE j.error IS NOT NULL
$$;

-- Puts some of them back in line, or deletes them, and says how many. A job goes to the end of the
-- line, since inboxes have been caught up past its old number.
CREATE OR REPLACE FUNCTION pgbell._retry_set_aside(numbers bigint[], discard boolean)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    total integer;
    unstarted bigint[];
BEGIN
    IF numbers IS NULL THEN
        RETURN 0;
    END IF;
    LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE;
    numbers := ARRAY(SELECT unnest(numbers) INTERSECT SELECT s.number FROM pgbell._set_aside() s);
    total := cardinality(numbers);
    WITH taken AS (
        DELETE FROM pgbell.failed_commands WHERE stamp = ANY (numbers) RETURNING *
    ), retried AS (
        INSERT INTO pgbell.commands (stamp, kind, tenant, id, body, called_at, xid)
        SELECT stamp, kind, tenant, id, body, called_at, xid FROM taken WHERE NOT discard
    )
    SELECT array_agg((body ->> 'message')::bigint) INTO unstarted
    FROM taken WHERE discard AND kind = 'start';
    PERFORM pgbell._retract_unheld(unstarted);
    DELETE FROM pgbell.jobs j WHERE j.number = ANY (numbers) AND (discard OR j.kind = 'deliver'
        AND (SELECT m.ended IS NOT NULL FROM pgbell.messages m WHERE m.stamp = j.message));

    UPDATE pgbell.log_floor SET stamp = least(stamp, (SELECT min(n) FROM unnest(numbers) n));
    UPDATE pgbell.jobs SET error = NULL, retried = true, number = DEFAULT
    WHERE number = ANY (numbers);
    PERFORM pgbell._announce('writer');
    RETURN total;
END
$$;
