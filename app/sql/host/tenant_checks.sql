-- What is wrong with what the host says of a tenant.
CREATE OR REPLACE FUNCTION pgbell._tenant_problem(settings jsonb)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    field text;
    max_length integer;
    preferences jsonb := nullif(nullif(settings -> 'preferences', 'null'), '[]');
    problem text := CASE WHEN jsonb_typeof(settings) IS DISTINCT FROM 'object'
        THEN 'settings: must be a JSON object'
        ELSE pgbell._keys_problem(settings, '{name,logoUrl,color,appUrl,replyTo,preferences}') END;
BEGIN
    FOREACH field IN ARRAY '{name,logoUrl,color,appUrl,replyTo}'::text[] LOOP
        max_length := CASE field WHEN 'logoUrl' THEN 2000 ELSE 255 END;
        IF jsonb_typeof(settings -> field) NOT IN ('string', 'null')
            OR length(pgbell._string(settings -> field)) > max_length
        THEN
            problem := coalesce(problem,
                format('%s: must be a string of at most %s characters', field, max_length));
        END IF;
    END LOOP;
    RETURN coalesce(
        problem,
        CASE
            WHEN settings ->> 'name' !~ '[^[:space:]]' THEN 'name: must not be blank; a null clears it'
            WHEN settings ->> 'logoUrl' ~ '^/' OR settings ->> 'logoUrl' !~ pgbell._url_pattern()
                THEN 'logoUrl: must be an http(s) URL'
            WHEN settings ->> 'color' !~* '^#([0-9a-f]{3}){1,2}$'
                THEN 'color: must be a hex colour, such as #0a66c2'
        END,
        pgbell._app_url_problem(settings ->> 'appUrl'),
        pgbell._email_problem('replyTo', settings -> 'replyTo'),
        CASE WHEN jsonb_typeof(preferences) <> 'object'
            THEN 'preferences: must be an object such as {"channels": {"mail": false}}, or null' END,
        'preferences.' || CASE WHEN preferences IS NOT NULL THEN coalesce(
            pgbell._keys_problem(preferences, '{types,categories,channels}'),
            pgbell._choices_problem(preferences, '{}')) END);
END
$$;

-- What is wrong with the address of the host's application, to which paths are joined.
CREATE OR REPLACE FUNCTION pgbell._app_url_problem(url text)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN url ~ '^/|[?#]' OR url !~ pgbell._url_pattern()
        THEN 'appUrl: must be an http(s) URL with no query or fragment' END
$$;

-- What is wrong with a mail address, by the rule for a profile's.
CREATE OR REPLACE FUNCTION pgbell._email_problem(field text, address jsonb)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT field || substring(
        pgbell._address_problem(jsonb_build_object('email', address)) FROM ':.*')
$$;

-- What is wrong with the `types`, `categories` and `channels` of a reader or a tenant. A `former`
-- choice that the catalogue has outgrown may be kept or removed, but no such choice may be made.
CREATE OR REPLACE FUNCTION pgbell._choices_problem(choices jsonb, former jsonb)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    problem text := pgbell._switches_problem('channels', choices -> 'channels');
    part text;
    chosen record;
    place text;
    kind pgbell.types;
BEGIN
    FOREACH part IN ARRAY '{types,categories}'::text[] LOOP
        IF jsonb_typeof(choices -> part) NOT IN ('object', 'null') THEN
            RETURN part || ': must be an object with switches by name, or null';
        END IF;
        FOR chosen IN SELECT * FROM jsonb_each(nullif(choices -> part, 'null')) LOOP
            place := part || '.' || left(chosen.key, 80);
            problem := coalesce(problem, pgbell._switches_problem(place, chosen.value));
            IF problem IS NOT NULL THEN
                RETURN problem;
            END IF;
            SELECT * INTO kind FROM pgbell.types t
            WHERE chosen.key = CASE part WHEN 'types' THEN t.name ELSE t.category END LIMIT 1;
            SELECT min(place || CASE
                WHEN kind.name IS NULL THEN format(': is not a %s of the catalogue',
                    CASE part WHEN 'types' THEN 'type' ELSE 'category' END)
                WHEN part = 'categories' THEN NULL
                WHEN s.key <> ALL (kind.channels)
                    THEN format('.%s: this type is never sent on that channel', s.key)
                WHEN kind.mandatory AND s.value = 'false'
                    THEN format('.%s: this type is mandatory, so it stays on', s.key) END)
            INTO problem FROM jsonb_each(nullif(chosen.value, 'null')) s
            WHERE s.value <> 'null' AND s.value IS DISTINCT FROM former -> part -> chosen.key -> s.key;
        END LOOP;
    END LOOP;
    RETURN problem;
END
$$;

-- What is wrong with an optional object that switches channels on and off.
CREATE OR REPLACE FUNCTION pgbell._switches_problem(place text, switches jsonb)
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    known CONSTANT text[] := 'inbox'::text || pgbell._channels('to_recipients');
BEGIN
    IF jsonb_typeof(switches) NOT IN ('object', 'null') THEN
        RETURN place || ': must be an object such as {"mail": false}, or null';
    END IF;
    RETURN place || '.' || min(left(s.key, 80) || CASE
        WHEN s.key <> ALL (known) THEN ': is not one of ' || array_to_string(known, ', ')
        WHEN jsonb_typeof(s.value) NOT IN ('boolean', 'null') THEN ': must be true, false or null'
    END) FROM jsonb_each(nullif(switches, 'null')) s;
END
$$;
