-- How many commands pgbell has yet to take, if `after` is its last batch, and for how many seconds
-- the oldest has waited. It counts up to 100,000, since this is asked every second.
CREATE OR REPLACE FUNCTION pgbell._source_status(after bigint)
RETURNS TABLE (waiting integer, waited_seconds double precision, catalogue_id text)
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    SELECT least(pgbell._backlog(NULL, NULL, 100000) + b.size, 100000)::integer,
        greatest(date_part('epoch', clock_timestamp() - least(b.oldest, (
            SELECT c.called_at FROM pgbell.commands c
            WHERE c.stamp >= (SELECT f.stamp FROM pgbell.log_floor f)
            ORDER BY c.stamp LIMIT 1))), 0),
        s.catalogue_id
    FROM pgbell.state s, (
        SELECT coalesce(sum(b.size), 0) AS size, min(b.oldest) AS oldest FROM (
            SELECT b.size, b.oldest FROM pgbell.batches b WHERE b.number > after
            ORDER BY b.number LIMIT 100000) b) b;
END
$$;

-- Deletes some of the batches that pgbell took longer ago than `keep` and still has, and the markers
-- that no send can need any more.
CREATE OR REPLACE FUNCTION pgbell._tidy_source(after bigint, keep interval)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    spent bigint[] := '{}';
    b record;
BEGIN
    SET LOCAL synchronous_commit = off;
    FOR b IN
        SELECT number, taken_at FROM pgbell.batches WHERE number <= after ORDER BY number LIMIT 1000
    LOOP
        EXIT WHEN (b.taken_at < clock_timestamp() - keep) IS NOT TRUE;
        spent := spent || b.number;
    END LOOP;
    IF spent <> '{}' THEN
        UPDATE pgbell.state SET purged_to = greatest(purged_to, spent[cardinality(spent)]);
        DELETE FROM pgbell.batches WHERE number = ANY (spent);
    END IF;
    IF pgbell._floor_is_behind() THEN
        PERFORM pgbell._raise_floor();
    END IF;
    DELETE FROM pgbell.markers WHERE subject = ANY (ARRAY(SELECT pgbell._spent_markers(10000)));
END
$$;

-- Takes over the rules of pgbell's live catalogue, and says whether they were new.
CREATE OR REPLACE FUNCTION pgbell._copy_types(id text, rules jsonb)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pgbell.state SET catalogue_id = id WHERE catalogue_id IS DISTINCT FROM id;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    DELETE FROM pgbell.types;
    INSERT INTO pgbell.types SELECT * FROM jsonb_populate_recordset(NULL::pgbell.types, rules);
    PERFORM pgbell._compile_rules();
    RETURN true;
END
$$;
