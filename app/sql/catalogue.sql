-- Makes a catalogue live on every instance, unless another has replaced the one that it was
-- checked against. No sender waits for this, and none sees half of it.
CREATE OR REPLACE FUNCTION pgbell._load_types(id text, source text, rules jsonb, replacing text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pgbell.state SET catalogue_id = id, catalogue = source
    WHERE catalogue_id IS NOT DISTINCT FROM replacing;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    INSERT INTO pgbell.removed_types SELECT t.name, t.channels FROM pgbell.types t
    ON CONFLICT (name) DO UPDATE SET channels = excluded.channels;
    DELETE FROM pgbell.types;
    INSERT INTO pgbell.types SELECT * FROM jsonb_populate_recordset(NULL::pgbell.types, rules);
    PERFORM pgbell._compile_rules();
    DELETE FROM pgbell.removed_types WHERE name IN (SELECT t.name FROM pgbell.types t);
    PERFORM pgbell._announce('all');
    RETURN true;
END
$$;
