-- Text as it is searched: without regard to case or composition. Going through upper case
-- expands ß and ligatures. A mask's label is no hit, so it becomes what no query holds.
CREATE FUNCTION hub.fold(text text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN octet_length(text) = length(text) THEN lower(text COLLATE "C")
    ELSE normalize(
        replace(lower(upper(lower(normalize(text) COLLATE "und-x-icu"))), 'ς', 'σ')
    ) COLLATE "C"
END;

CREATE FUNCTION hub.searchable(text text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN hub.fold(CASE WHEN strpos(text, '[redacted: ') = 0 THEN text
    ELSE regexp_replace(text, '\[redacted: [a-z0-9_]+\]', chr(1), 'g')
END);

-- Choose among the devices' rows of a session, and count its messages.
CREATE FUNCTION hub.settle(me bigint, name text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    devices text[];
    total record;
BEGIN
    SELECT array_agg(device::text ORDER BY ended DESC, device) INTO devices
    FROM hub.sessions WHERE owner = me AND id = name;
    IF cardinality(devices) > 1 THEN
        UPDATE hub.messages m SET shown = NOT m.shown FROM (
            SELECT id, device, shown, 1 = row_number() OVER (
                PARTITION BY id ORDER BY octet_length(text) DESC, device
            ) AS is_best
            FROM hub.messages WHERE owner = me AND session = name
        ) copy
        WHERE m.owner = me AND m.session = name AND m.id = copy.id AND m.device = copy.device
        AND copy.shown <> copy.is_best;
    END IF;
    SELECT count(*) AS messages, count(*) FILTER (WHERE inherited) AS inherited,
        min(time) FILTER (WHERE NOT inherited) AS oldest, max(time) AS newest
    INTO total FROM hub.messages WHERE owner = me AND session = name AND shown;
    UPDATE hub.sessions SET shown = device = devices[1], messages = total.messages,
        inherited = total.inherited, oldest = total.oldest, newest = total.newest
    WHERE owner = me AND id = name;
END $$;

CREATE FUNCTION hub.bury(me bigint, sender text, seq bigint, stones jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    stone record;
    gone record;
    touched text[] := '{}';
BEGIN
    FOR stone IN SELECT * FROM jsonb_to_recordset(stones) AS (session text, time bigint, message text)
    LOOP
        INSERT INTO hub.tombstones AS t
        VALUES (me, stone.message IS NULL, coalesce(stone.message, stone.session), stone.time)
        ON CONFLICT (owner, is_session, id) DO UPDATE SET time = greatest(t.time, excluded.time);
        -- The device has dropped the rest of these fragments, and they may hold the text.
        DELETE FROM hub.batches WHERE owner = me AND device = sender AND session = stone.session
        AND fragment IS NOT NULL AND first < seq;
        IF stone.message IS NULL THEN
            DELETE FROM hub.messages
            WHERE owner = me AND session = stone.session AND time <= stone.time;
            DELETE FROM hub.turns
            WHERE owner = me AND session = stone.session AND ended <= stone.time;
            DELETE FROM hub.sessions
            WHERE owner = me AND id = stone.session AND ended <= stone.time;
            UPDATE hub.sessions SET title = NULL
            WHERE owner = me AND id = stone.session AND started <= stone.time;
            touched := touched || stone.session;
        END IF;
        FOR gone IN DELETE FROM hub.messages WHERE owner = me AND id = stone.message
            RETURNING session::text, text
        LOOP
            -- A title may be the opening words of that very prompt.
            UPDATE hub.sessions SET title = NULL WHERE owner = me AND id = gone.session
            AND strpos(regexp_replace(gone.text, '\s+', ' ', 'g'), rtrim(title, '…')) > 0;
            touched := touched || gone.session;
        END LOOP;
    END LOOP;
    PERFORM hub.settle(me, name) FROM (SELECT DISTINCT unnest(touched)) AS each(name);
END $$;

CREATE FUNCTION hub.put_session(me bigint, sender text, seq bigint, batch jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    name text := batch #>> '{session,id}';
    buried_until bigint := coalesce(
        (SELECT time FROM hub.tombstones WHERE owner = me AND is_session AND id = name), -1
    );
    named text[] := ARRAY(SELECT jsonb_array_elements(batch -> 'messages') ->> 'id');
    buried text[] := ARRAY(
        SELECT id FROM hub.tombstones WHERE owner = me AND NOT is_session AND id = ANY (named)
    );
    kept text[] := (
        SELECT manifest FROM hub.sessions
        WHERE owner = me AND id = name AND device = sender AND manifest_sequence > seq
    );
BEGIN
    IF (batch #>> '{session,ended}')::bigint <= buried_until THEN
        RETURN;
    END IF;
    INSERT INTO hub.sessions AS old (owner, id, device, sequence, project, source, title, model,
        agent, parent, forked_from, started, ended)
    SELECT me, name, sender, seq, batch ->> 'project', source,
        CASE WHEN started > buried_until THEN title END, model, agent, parent, forked_from,
        started, ended
    FROM jsonb_to_record(batch -> 'session') AS (source text, title text, model text, agent text,
        parent text, forked_from text, started bigint, ended bigint)
    ON CONFLICT (owner, id, device) DO UPDATE SET sequence = excluded.sequence,
        project = excluded.project, source = excluded.source, title = excluded.title,
        model = excluded.model, agent = excluded.agent, parent = excluded.parent,
        forked_from = excluded.forked_from, started = excluded.started, ended = excluded.ended
    WHERE old.sequence < excluded.sequence;

    INSERT INTO hub.turns AS old
    SELECT me, name, sender, id, seq, started, ended
    FROM jsonb_to_recordset(batch -> 'turns') AS (id text, started bigint, ended bigint)
    WHERE ended > buried_until AND (kept IS NULL OR id IN (SELECT unnest(kept)))
    ON CONFLICT (owner, session, device, id) DO UPDATE
    SET sequence = excluded.sequence, started = excluded.started, ended = excluded.ended
    WHERE old.sequence < excluded.sequence;

    INSERT INTO hub.messages AS old
        (owner, sequence, time, position, inherited, id, session, device, turn, kind, model,
        folded, text)
    SELECT me, seq, m.time, m.position, coalesce(inherited, false), id, name, sender, turn, kind,
        model, hub.searchable(text), text
    FROM jsonb_to_recordset(batch -> 'messages') AS m(id text, turn text, kind text, time bigint,
        position integer, text text, model text, inherited boolean)
    WHERE m.time > buried_until AND id <> ALL (buried)
    AND (kept IS NULL OR id IN (SELECT unnest(kept)))
    ON CONFLICT (owner, id, session, device) DO UPDATE SET sequence = excluded.sequence,
        time = excluded.time, position = excluded.position, inherited = excluded.inherited,
        turn = excluded.turn, kind = excluded.kind, model = excluded.model,
        folded = excluded.folded, text = excluded.text
    WHERE old.sequence < excluded.sequence;
END $$;

CREATE FUNCTION hub.put_definitions(me bigint, sender text, seq bigint, batch jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    project_name text := batch ->> 'project';
    kept text[] := (
        SELECT manifest FROM hub.projects
        WHERE owner = me AND name = project_name AND device = sender AND manifest_sequence > seq
    );
BEGIN
    INSERT INTO hub.definitions AS old
    SELECT me, project_name, sender, id, seq, source, name, description, text
    FROM jsonb_to_recordset(batch -> 'definitions')
        AS (id text, source text, name text, description text, text text)
    WHERE kept IS NULL OR id = ANY (kept)
    ON CONFLICT (owner, project, device, id) DO UPDATE SET sequence = excluded.sequence,
        source = excluded.source, name = excluded.name, description = excluded.description,
        text = excluded.text
    WHERE old.sequence < excluded.sequence;
END $$;

-- Remove what this device sent earlier and a complete manifest no longer lists.
CREATE FUNCTION hub.keep_only(
    me bigint, sender text, seq bigint, project_name text, session_name text, ids text[]
) RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    IF session_name IS NULL THEN
        UPDATE hub.projects SET manifest = ids, manifest_sequence = seq
        WHERE owner = me AND name = project_name AND device = sender AND manifest_sequence < seq;
        DELETE FROM hub.definitions WHERE owner = me AND project = project_name
        AND device = sender AND sequence < seq AND id::text <> ALL (ids);
    ELSE
        UPDATE hub.sessions SET manifest = ids, manifest_sequence = seq
        WHERE owner = me AND id = session_name AND device = sender AND manifest_sequence < seq;
        DELETE FROM hub.turns WHERE owner = me AND session = session_name
        AND device = sender AND sequence < seq AND id::text <> ALL (ids);
        DELETE FROM hub.messages WHERE owner = me AND session = session_name
        AND device = sender AND sequence < seq AND id::text <> ALL (ids);
    END IF;
END $$;

-- Apply a batch that stands alone, or all the fragments of which it is one.
CREATE FUNCTION hub.apply(me bigint, sender text, given jsonb, last bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    seq bigint := given ->> 'first';
    project_name text := given ->> 'project';
    session_name text := given #>> '{session,id}';
    batch jsonb := given;
    lead text := '';
    place text[];
    ids text[];
BEGIN
    IF project_name IS NOT NULL THEN
        INSERT INTO hub.projects VALUES (me, project_name, sender) ON CONFLICT DO NOTHING;
    END IF;
    FOR step IN 0 .. last - seq LOOP
        IF last > seq THEN
            SELECT fragment INTO STRICT batch FROM hub.batches WHERE owner = me AND device = sender
            AND first = seq AND sequence = seq + step AND fragment IS NOT NULL;
        END IF;
        lead := lead || coalesce(batch ->> 'lead', '');
        place := ARRAY[CASE WHEN session_name IS NULL THEN 'definitions' ELSE 'messages' END, '0', 'text'];
        IF lead <> '' AND batch #> place IS NOT NULL THEN
            batch := jsonb_set(batch, place, to_jsonb(lead || (batch #>> place)));
            lead := '';
        END IF;
        IF session_name IS NOT NULL THEN
            PERFORM hub.put_session(me, sender, seq, batch);
        ELSIF project_name IS NOT NULL THEN
            PERFORM hub.put_definitions(me, sender, seq, batch);
        END IF;
        IF batch ? 'tombstones' THEN
            PERFORM hub.bury(me, sender, seq, batch -> 'tombstones');
        END IF;
        IF jsonb_typeof(batch -> 'manifest') = 'array' THEN
            ids := coalesce(ids, '{}') || ARRAY(SELECT jsonb_array_elements_text(batch -> 'manifest'));
        END IF;
    END LOOP;
    IF ids IS NOT NULL THEN
        PERFORM hub.keep_only(me, sender, seq, project_name, session_name, ids);
    END IF;
    IF session_name IS NOT NULL THEN
        PERFORM hub.settle(me, session_name);
    END IF;
END $$;

-- The only way in which history is written. Gives the device's highest sequence.
-- A session's plans outlive the empty tables that they were made for, so they must use indexes.
CREATE FUNCTION hub.ingest(sender text, request jsonb) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET work_mem = '64MB' AS $$
DECLARE
    me bigint := hub.caller();
    moment timestamptz := now();
    highest bigint;
    batch jsonb;
    seq bigint;
    start bigint;
    has_more boolean;
    is_fragment boolean;
    last bigint;
BEGIN
    -- Two devices may share a session, and each chooses among the rows of both.
    PERFORM pg_advisory_xact_lock(me);
    highest := hub.contact(sender);
    FOR batch IN SELECT jsonb_array_elements(request -> 'batches') LOOP
        seq := batch ->> 'sequence';
        start := batch ->> 'first';
        has_more := coalesce((batch ->> 'more')::boolean, false);
        is_fragment := has_more OR seq > start;
        INSERT INTO hub.batches VALUES (me, sender, batch ->> 'id', seq, start, has_more,
            batch #>> '{session,id}', moment, CASE WHEN is_fragment THEN batch END)
        ON CONFLICT DO NOTHING;
        CONTINUE WHEN NOT FOUND;
        highest := greatest(highest, seq);
        IF NOT is_fragment THEN
            PERFORM hub.apply(me, sender, batch, seq);
            CONTINUE;
        END IF;
        SELECT max(sequence) INTO last FROM hub.batches
        WHERE owner = me AND device = sender AND first = start AND fragment IS NOT NULL
        HAVING bool_or(NOT more) AND count(*) = max(sequence) - start + 1;
        IF FOUND THEN
            PERFORM hub.apply(me, sender, batch, last);
            UPDATE hub.batches SET fragment = NULL
            WHERE owner = me AND device = sender AND first = start AND fragment IS NOT NULL;
        END IF;
    END LOOP;
    UPDATE hub.devices SET sequence = highest WHERE owner = me AND id = sender;
    RETURN highest;
END $$;
