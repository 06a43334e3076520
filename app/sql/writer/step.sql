-- The writer is whoever holds the lock on `pgbell.writer_lock`: a worker in the background, a
-- request, or a caller of `flush`. Every function in this folder runs under it, except the ones
-- that take it.

-- About how many commands, or items of one job, a step handles.
CREATE OR REPLACE FUNCTION pgbell._step_size()
RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT 1000
$$;

-- Becomes the writer for one kind of background work, unless another worker is doing that kind.
CREATE OR REPLACE FUNCTION pgbell._take_duty(duty text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM pgbell.duties d WHERE d.name = duty FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE;
    RETURN true;
END
$$;

-- One short step of the background writer: the next commands, and then some long work. It says
-- whether it `found` any of either, and whether there is `more` to do at once. With nothing to do
-- it takes no lock and writes nothing, as one worker calls it every few milliseconds.
CREATE OR REPLACE FUNCTION pgbell._write_step()
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    has_commands boolean;
    has_jobs boolean;
    more boolean := false;
BEGIN
    -- The ORDER BY keeps this on the index of stamps.
    SELECT (
        SELECT true FROM pgbell.commands c WHERE c.stamp >= f.stamp ORDER BY c.stamp LIMIT 1),
        EXISTS (SELECT FROM pgbell.jobs j WHERE j.error IS NULL)
    INTO has_commands, has_jobs FROM pgbell.log_floor f;
    IF (has_commands OR has_jobs) AND pgbell._take_duty('commands') THEN
        -- The commands are durable already, and after a crash they would be applied again. What
        -- builds on this step, such as a claim of mail, flushes it with its own commit.
        SET LOCAL synchronous_commit = off;
        IF has_commands THEN
            more := pgbell._apply_waiting(NULL);
        END IF;
        IF has_jobs THEN
            more := pgbell._run_jobs(NULL, true) OR more;
        END IF;
    END IF;
    RETURN json_build_object('found', has_jobs OR has_commands IS TRUE, 'more', more);
END
$$;

-- Applies the caller's own commands and all committed ones, long work and due schedules included.
-- The caller is the writer from here until its transaction ends.
CREATE OR REPLACE FUNCTION pgbell.flush()
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    newest bigint;
    more boolean;
BEGIN
    PERFORM pgbell._check_caller('pgbell.flush');
    LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE;
    -- The second round is for the commands and jobs that the timers make.
    FOR round IN 1 .. 2 LOOP
        newest := nextval('pgbell.stamps');
        WHILE pgbell._backlog(NULL, newest, 1) > 0
            OR EXISTS (SELECT FROM pgbell.jobs j WHERE j.error IS NULL)
        LOOP
            more := pgbell._apply_waiting(NULL);
            -- What is left then is waiting out a fault.
            IF NOT pgbell._run_jobs(NULL, true) AND NOT more THEN
                PERFORM pg_sleep(0.01) WHERE pgbell._backlog(NULL, newest, 1) > 0
                    OR EXISTS (SELECT FROM pgbell.jobs j WHERE j.error IS NULL);
            END IF;
        END LOOP;
        WHILE round = 1 AND pgbell._due() && '{schedules,expiries,snoozes}' LOOP
            PERFORM pgbell._start_schedules(), pgbell._expire(), pgbell._end_snoozes();
        END LOOP;
    END LOOP;
END
$$;

-- Like `flush`, but only as far as one recipient can tell: it applies the tenant's commands, and
-- leaves other people's share of the long work. With nothing waiting it takes no lock. Its caller
-- rolls the work back, so it gives up if that keeps the real writer waiting.
CREATE OR REPLACE FUNCTION pgbell._apply_all(of_tenant text, of_recipient text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    newest bigint := nextval('pgbell.stamps');
    deadline timestamptz;
BEGIN
    IF pgbell._backlog(ARRAY[of_tenant], newest, 1) = 0
        AND NOT EXISTS (SELECT FROM pgbell.jobs j WHERE j.tenant = of_tenant)
    THEN
        RETURN;
    END IF;
    LOCK TABLE pgbell.writer_lock IN EXCLUSIVE MODE;
    deadline := clock_timestamp() + interval '500 ms';
    LOOP
        IF clock_timestamp() > deadline AND EXISTS (
            SELECT FROM pg_locks l WHERE l.relation = 'pgbell.writer_lock'::regclass
              AND pg_backend_pid() = ANY (pg_blocking_pids(l.pid)))
        THEN
            RAISE object_not_in_prerequisite_state USING MESSAGE =
                'too many commands are waiting; ask again once pgbell has applied them';
        END IF;
        PERFORM pgbell._apply_waiting(ARRAY[of_tenant]);
        EXIT WHEN NOT pgbell._run_jobs(of_tenant, false)
            AND pgbell._backlog(ARRAY[of_tenant], newest, 1) = 0
            AND pgbell._catch_up(pgbell._inbox_ids(of_tenant, ARRAY[of_recipient]));
    END LOOP;
END
$$;
