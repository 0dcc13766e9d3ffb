-- Citus distributes by owner, so owner leads every key and every statement names it.
-- Times of history are milliseconds since 1970.

-- Roles belong to the cluster, where another database may have made them already.
DO $$
DECLARE role text;
BEGIN
    FOREACH role IN ARRAY ARRAY['backlore_server', 'backlore_writer', 'backlore_finder'] LOOP
        IF to_regrole(role) IS NULL THEN
            EXECUTE format('CREATE ROLE %I', role);
        END IF;
        IF NOT pg_has_role(role, 'USAGE') THEN
            EXECUTE format('GRANT %I TO %I', role, current_user);
        END IF;
    END LOOP;
END $$;

CREATE EXTENSION IF NOT EXISTS pg_trgm WITH SCHEMA hub;
GRANT USAGE ON SCHEMA hub TO backlore_server, backlore_writer, backlore_finder;
GRANT SELECT ON hub.migrations TO backlore_server;

CREATE DOMAIN hub.key AS text COLLATE "C" CHECK (octet_length(VALUE) BETWEEN 1 AND 512);
CREATE DOMAIN hub.label AS text CHECK (octet_length(VALUE) <= 256);

-- Servers keep no state, so the key that signs their tokens is here.
CREATE TABLE hub.signing_key (key text NOT NULL);
INSERT INTO hub.signing_key
VALUES (concat(gen_random_uuid(), gen_random_uuid(), gen_random_uuid()));
GRANT SELECT ON hub.signing_key TO backlore_server;

CREATE TABLE hub.owners (owner bigint PRIMARY KEY, name hub.label NOT NULL UNIQUE);
CREATE TABLE hub.failed_logins (address text NOT NULL, at timestamptz NOT NULL);
GRANT SELECT, INSERT, DELETE ON hub.owners, hub.failed_logins TO backlore_writer;

CREATE TABLE hub.codes (
    owner bigint,
    hash bytea,
    expires timestamptz NOT NULL,
    PRIMARY KEY (owner, hash)
);

CREATE TABLE hub.devices (
    owner bigint,
    id hub.key,
    name hub.label NOT NULL,
    is_browser boolean NOT NULL,
    token_hash bytea NOT NULL,
    created timestamptz NOT NULL,
    last_contact timestamptz NOT NULL,
    last_heartbeat timestamptz,
    revoked timestamptz,
    sequence bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (owner, id)
);

CREATE TABLE hub.batches (
    owner bigint,
    device hub.key,
    id hub.key,
    sequence bigint NOT NULL,
    first bigint NOT NULL,
    more boolean NOT NULL,
    session hub.key,
    received timestamptz NOT NULL,
    fragment jsonb,              -- Only until the others have come.
    PRIMARY KEY (owner, device, id)
);
CREATE INDEX batches_waiting ON hub.batches (owner, device, first) WHERE fragment IS NOT NULL;
CREATE INDEX batches_by_age ON hub.batches (owner, device, received);

-- Each device has rows of its own, so none can overwrite another's. A row changes only for a
-- higher sequence. The latest manifest is kept, lest an old retry bring back what it removed.
CREATE TABLE hub.projects (
    owner bigint,
    name hub.key,
    device hub.key,
    manifest text[],
    manifest_sequence bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (owner, name, device)
);

CREATE TABLE hub.definitions (
    owner bigint,
    project hub.key,
    device hub.key,
    id hub.key,
    sequence bigint NOT NULL,
    source hub.label NOT NULL,
    name hub.label NOT NULL,
    description text NOT NULL CHECK (octet_length(description) <= 4096),
    text text NOT NULL,
    PRIMARY KEY (owner, project, device, id)
);

CREATE TABLE hub.sessions (
    owner bigint,
    id hub.key,
    device hub.key,
    sequence bigint NOT NULL,
    project hub.key NOT NULL,
    source hub.label NOT NULL,
    title text CHECK (octet_length(title) <= 1024),
    model hub.label,
    agent hub.label,
    parent hub.key,
    forked_from hub.key,
    started bigint NOT NULL,
    ended bigint NOT NULL,
    manifest text[],
    manifest_sequence bigint NOT NULL DEFAULT 0,
    shown boolean NOT NULL DEFAULT true,  -- Of the devices' rows, the one that readers get.
    messages integer NOT NULL DEFAULT 0,  -- From here on, over all devices.
    inherited integer NOT NULL DEFAULT 0,
    oldest bigint,
    newest bigint,
    PRIMARY KEY (owner, id, device)
);
CREATE INDEX sessions_by_parent ON hub.sessions (owner, parent) WHERE parent IS NOT NULL;

CREATE TABLE hub.turns (
    owner bigint,
    session hub.key,
    device hub.key,
    id hub.key,
    sequence bigint NOT NULL,
    started bigint NOT NULL,
    ended bigint NOT NULL,
    PRIMARY KEY (owner, session, device, id)
);

CREATE TABLE hub.messages (
    owner bigint,
    sequence bigint NOT NULL,
    time bigint NOT NULL,
    position integer NOT NULL,
    inherited boolean NOT NULL,
    shown boolean NOT NULL DEFAULT true,
    id hub.key,
    session hub.key,
    device hub.key,
    turn hub.key NOT NULL,
    kind text NOT NULL CHECK (kind IN ('user', 'assistant')),
    model hub.label,
    folded text NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (owner, id, session, device)
);
CREATE INDEX messages_by_session ON hub.messages (owner, session, time, position);
CREATE INDEX messages_by_time ON hub.messages (owner, time, position);
-- Searches choose their index badly for an owner whom the statistics do not know yet.
ALTER TABLE hub.messages SET (autovacuum_analyze_scale_factor = 0.05);
DO $$ BEGIN
    EXECUTE format(
        'CREATE INDEX messages_by_trigram ON hub.messages USING gin (folded %s.gin_trgm_ops)
        WITH (gin_pending_list_limit = 16384)',
        (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_trgm')
    );
END $$;

-- What was purged must not come back from another device.
CREATE TABLE hub.tombstones (
    owner bigint,
    is_session boolean,
    id hub.key,
    time bigint NOT NULL,
    PRIMARY KEY (owner, is_session, id)
);

-- Null, which matches no row, until the transaction says whose it is.
CREATE FUNCTION hub.caller() RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
RETURN nullif(current_setting('backlore.owner', true), '')::bigint;

DO $$
DECLARE name text;
BEGIN
    FOREACH name IN ARRAY ARRAY[
        'codes', 'devices', 'batches', 'projects', 'definitions', 'sessions', 'turns', 'messages',
        'tombstones'
    ] LOOP
        EXECUTE format('ALTER TABLE hub.%I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format('ALTER TABLE hub.%I FORCE ROW LEVEL SECURITY', name);
        EXECUTE format(
            'CREATE POLICY own ON hub.%I TO backlore_server, backlore_writer
            USING (owner = hub.caller())', name
        );
        EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON hub.%I TO backlore_writer', name);
    END LOOP;
END $$;
GRANT SELECT ON hub.devices, hub.batches, hub.projects, hub.definitions, hub.sessions, hub.turns,
    hub.messages TO backlore_server;

-- Under a policy that filters, PostgreSQL will not use a GIN index. See hub.find.
CREATE POLICY everything ON hub.messages FOR SELECT TO backlore_finder USING (true);
GRANT SELECT ON hub.messages TO backlore_finder;
