-- Long work is a job, which goes on in steps while later commands are applied. The result is still
-- that of one order, because of one rule: before anything changes an inbox, `_catch_up` applies to
-- that inbox every earlier job that has yet to come to it.

-- Applies to some inboxes the jobs that have yet to come to them. It stops after about 20 ms, and
-- says whether it finished. A job that fails is set aside, so that it holds up nothing else.
--
-- A job that is `stepping` through these inboxes wants them only as far as the last job of its
-- message, which may have been resolved meanwhile.
CREATE OR REPLACE FUNCTION pgbell._catch_up(inboxes bigint[], stepping pgbell.jobs DEFAULT NULL)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    affected pgbell.inboxes[] := ARRAY(
        SELECT i FROM pgbell.inboxes i
        WHERE i.id = ANY (inboxes) AND EXISTS (SELECT FROM pgbell.jobs));
    deadline timestamptz;
    j pgbell.jobs;
    messages bigint[] := '{}';
    done_to bigint;
    finished boolean := true;
BEGIN
    FOR j IN
        SELECT later.* FROM (
            SELECT i.tenant, min(i.caught_up) AS caught_up FROM unnest(affected) i GROUP BY 1) i
        JOIN pgbell.jobs later ON later.tenant = i.tenant AND later.number > i.caught_up
        WHERE later.message IS NOT NULL AND later.error IS NULL
          AND later.number <= coalesce(
              (SELECT max(own.number) FROM pgbell.jobs own WHERE own.message = stepping.message),
              later.number)
        ORDER BY later.number
    LOOP
        -- A message's end follows its delivery at once, so that nobody sees it unread in between.
        finished := clock_timestamp() < deadline OR deadline IS NULL OR j.message = ANY (messages);
        EXIT WHEN NOT finished;
        deadline := coalesce(deadline, clock_timestamp() + interval '20 ms');
        BEGIN
            PERFORM pgbell._apply_job(j, affected);
        EXCEPTION WHEN OTHERS THEN
            IF pgbell._is_transient(SQLSTATE) OR SQLSTATE = '55P03' THEN
                RAISE;
            END IF;
            UPDATE pgbell.jobs SET error = SQLSTATE || ' ' || SQLERRM WHERE number = j.number;
        END;
        messages := messages || j.message;
        done_to := j.number;
    END LOOP;
    -- If the stepping job was the only one, each inbox is spared a write: `_run_jobs` saves that
    -- job's progress past them, or undoes the whole step.
    IF done_to IS NOT NULL
        AND (finished AND cardinality(messages) = 1 AND done_to = stepping.number) IS NOT TRUE
    THEN
        UPDATE pgbell.inboxes i SET caught_up = done_to
        WHERE i.id = ANY (inboxes) AND i.caught_up < done_to;
    END IF;
    RETURN finished;
END
$$;

-- Delivers, reads or withdraws a job's message in those of some inboxes that it has yet to come to.
CREATE OR REPLACE FUNCTION pgbell._apply_job(j pgbell.jobs, inboxes pgbell.inboxes[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    behind pgbell.inboxes[] := ARRAY(
        SELECT i FROM unnest(inboxes) i WHERE i.caught_up < j.number
          AND i.tenant = j.tenant AND i.recipient > j.after AND i.id > j.after_id);
    names text[];
    held record;
BEGIN
    IF j.kind = 'deliver' THEN
        names := pgbell._without(ARRAY(
            SELECT i.recipient FROM unnest(behind) i, pgbell._membership(i.id, j.topics, j.everyone)
            WHERE NOT (j.retried AND pgbell._reached(j.message, i.id - 1, 1) = ARRAY[i.id])), j.skip);
        IF names <> '{}' THEN
            PERFORM pgbell._deliver(ARRAY(
                SELECT (m.stamp, j.number, m.tenant, m.type, m.key, to_jsonb(names))::pgbell.arrival
                FROM pgbell.messages m WHERE m.stamp = j.message));
            UPDATE pgbell.messages SET reached = reached + cardinality(names)
            WHERE stamp = j.message;
        END IF;
        RETURN;
    END IF;
    SELECT array_agg(i.id) AS inboxes, array_agg(h.item) AS items, array_agg(j.message) AS stamps
    INTO held FROM unnest(behind) i, pgbell._holder(j.message, i.id) h;
    IF j.kind = 'read' THEN
        PERFORM pgbell._resolve_items(held.inboxes, held.items, held.stamps);
    ELSE
        PERFORM pgbell._withdraw_items(held.inboxes, held.items, held.stamps, j.number);
    END IF;
END
$$;

-- Does one step of a job, and returns the job as it now stands, or null if it is done.
CREATE OR REPLACE FUNCTION pgbell._step_job(j pgbell.jobs)
RETURNS pgbell.jobs LANGUAGE plpgsql AS $$
DECLARE
    size integer := pgbell._step_size();
    next record;
    caught_up boolean;
BEGIN
    IF j.kind IN ('resolve', 'retract', 'retract_authored', 'forget_actor') THEN
        j.after_id := pgbell._step_through_messages(j);
        RETURN CASE WHEN j.after_id IS NOT NULL THEN j END;
    ELSIF j.kind = 'empty' THEN
        RETURN CASE WHEN NOT pgbell._empty_inboxes(ARRAY[(j.body ->> 'inbox')::bigint]) THEN j END;
    ELSIF j.kind = 'deliver' THEN
        -- An upper bound for the progress report: someone in several topics counts for each.
        UPDATE pgbell.messages SET audience = reached + CASE WHEN j.everyone
            THEN (SELECT count(*) FROM pgbell.inboxes i WHERE i.tenant = j.tenant)
            ELSE (SELECT count(*) FROM pgbell.subscriptions s WHERE s.topic_id = ANY (j.topics)) END
        WHERE stamp = j.message AND audience IS NULL;
        SELECT array_agg(m.inbox_id) AS inboxes, max(m.recipient COLLATE "C") AS after,
            0::bigint AS after_id
        INTO next FROM pgbell._members(j.tenant, j.topics, j.everyone, j.after, size) m;
    ELSE
        SELECT array_agg(h.inbox_id) AS inboxes, '' COLLATE "C" AS after,
            max(h.inbox_id) AS after_id
        INTO next FROM pgbell._holders(j.message, j.after_id, size) h;
    END IF;

    caught_up := pgbell._catch_up(next.inboxes, j);
    IF NOT caught_up
        OR (SELECT own.error IS NOT NULL FROM pgbell.jobs own WHERE own.number = j.number)
    THEN
        RETURN j;
    ELSIF cardinality(next.inboxes) = size THEN
        j.after := next.after;
        j.after_id := next.after_id;
        RETURN j;
    END IF;
    DELETE FROM pgbell.jobs WHERE number = j.number;
    IF j.kind = 'deliver' THEN
        UPDATE pgbell.messages SET audience = reached WHERE stamp = j.message;
        PERFORM pgbell._forget_data(ARRAY[j.message]);
    ELSIF j.kind = 'withdraw' THEN
        PERFORM pgbell._blank_messages(ARRAY[j.message]);
    END IF;
    RETURN NULL;
END
$$;

-- Does a command's job at once if that takes about 20 ms or less, and otherwise leaves the rest.
CREATE OR REPLACE FUNCTION pgbell._begin_job(c pgbell.command, kind text, body jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + interval '20 ms';
    j pgbell.jobs;
BEGIN
    j.kind := kind;
    j.tenant := c.tenant;
    j.command := c.stamp;
    j.body := body;
    j.below := nextval('pgbell.stamps');
    j.after_id := 0;
    FOR step IN 1 .. 3 LOOP
        j := pgbell._step_job(j);
        IF j.kind IS NULL THEN
            RETURN;
        END IF;
        EXIT WHEN clock_timestamp() > deadline;
    END LOOP;
    INSERT INTO pgbell.jobs (kind, tenant, command, body, below, after_id)
    VALUES (j.kind, j.tenant, j.command, j.body, j.below, j.after_id);
    PERFORM pgbell._announce('writer');
END
$$;

-- Does steps of jobs for about 10 ms, and says whether it did any. Without `with_inboxes`, it
-- leaves out the jobs that `_catch_up` can do.
--
-- Tenants take turns, and so do the eight oldest jobs of each. With more, each step would spend its
-- time catching its inboxes up with the others.
CREATE OR REPLACE FUNCTION pgbell._run_jobs(of_tenant text, with_inboxes boolean)
RETURNS boolean LANGUAGE plpgsql SET lock_timeout = '50ms' AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + interval '10 ms';
    j pgbell.jobs;
    stepped pgbell.jobs;
    any_done boolean := false;
BEGIN
    FOR j IN
        SELECT (job).* FROM (
            SELECT job, row_number() OVER (PARTITION BY (job).tenant ORDER BY (job).due_at) AS turn
            FROM (
                SELECT job, row_number() OVER (
                    PARTITION BY job.tenant, job.message IS NULL ORDER BY job.number) AS nth,
                    -- A message's end cannot list its inboxes until its earlier jobs are done.
                    job.message IS NULL OR job.number = min(job.number)
                        OVER (PARTITION BY job.message) AS is_free
                FROM pgbell.jobs job
                WHERE job.error IS NULL AND job.tenant = coalesce(of_tenant, job.tenant)
                  AND (with_inboxes OR job.message IS NULL)) waiting
            WHERE nth <= 8 AND is_free AND (job).due_at <= clock_timestamp()) ready
        ORDER BY turn, random()
    LOOP
        -- An earlier step may have ended this job, or set it aside.
        CONTINUE WHEN NOT EXISTS (
            SELECT FROM pgbell.jobs own WHERE own.number = j.number AND own.error IS NULL);
        BEGIN
            stepped := pgbell._step_job(j);
            IF stepped.kind IS NULL THEN
                DELETE FROM pgbell.jobs WHERE number = j.number;
            ELSE
                UPDATE pgbell.jobs
                SET after = stepped.after, after_id = stepped.after_id, due_at = clock_timestamp()
                WHERE number = j.number;
            END IF;
        EXCEPTION WHEN OTHERS THEN
            IF pgbell._is_transient(SQLSTATE) THEN
                RAISE;
            END IF;
            UPDATE pgbell.jobs SET due_at = clock_timestamp() + interval '1 s',
                error = CASE WHEN SQLSTATE <> '55P03' THEN SQLSTATE || ' ' || SQLERRM END
            WHERE number = j.number;
        END;
        any_done := true;
        EXIT WHEN clock_timestamp() > deadline;
    END LOOP;
    RETURN any_done;
END
$$;
