-- Runs after the functions are installed: their planner settings, the types' rules, and privileges.
DO $$
DECLARE
    routine regprocedure;
BEGIN
    -- A session keeps its plans, and may have made them while the tables were empty. Every query
    -- is written for an index, so the planner is told to use one whatever the statistics say.
    FOR routine IN
        SELECT p.oid FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
        WHERE p.pronamespace = 'pgbell'::regnamespace
          AND l.lanname = 'plpgsql' AND p.provolatile <> 'i'
          -- These inherit the settings from their callers, and are too hot to set them again.
          AND p.proname <> ALL ('{_log,_checked,_apply,_must_wait,_send,
              _deliver,_ring,_announce,_is_marked,_check_caller,
              _plan_delivery,_review_delivery}')
          -- These have settings of their own.
          AND p.proname <> ALL ('{notify,_remove_name}')
    LOOP
        EXECUTE 'ALTER FUNCTION ' || routine
            || ' SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off'
            || ' SET plan_cache_mode = force_generic_plan';
    END LOOP;
END
$$;

SELECT pgbell._compile_rules();
SELECT pgbell._repair_privileges();
