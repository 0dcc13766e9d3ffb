-- Trade a code for a device. Gives the user's name, or null if the code is no good.
CREATE FUNCTION hub.log_in(
    code bytea, device text, device_name text, browser boolean, token bytea, client text
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    me bigint := hub.caller();
    moment timestamptz := now();
BEGIN
    -- Or attempts made side by side would all pass the count.
    PERFORM pg_advisory_xact_lock(1, hashtext(client));
    DELETE FROM hub.failed_logins WHERE at < moment - interval '1 minute';
    IF (SELECT count(*) FROM hub.failed_logins WHERE address = client) >= 10 THEN
        RAISE EXCEPTION 'too many failed logins' USING ERRCODE = 'BL429';
    END IF;
    DELETE FROM hub.codes WHERE owner = me AND hash = code AND expires > moment;
    IF NOT FOUND THEN
        INSERT INTO hub.failed_logins VALUES (client, moment);
        RETURN NULL;
    END IF;
    INSERT INTO hub.devices (owner, id, name, is_browser, token_hash, created, last_contact)
    VALUES (me, device, device_name, browser, token, moment, moment);
    RETURN (SELECT name FROM hub.owners WHERE owner = me);
END $$;

-- Note a contact, and give the device's highest sequence. Its row stays locked, so a revocation
-- comes wholly before or after the transaction.
CREATE FUNCTION hub.contact(sender text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    me bigint := hub.caller();
    moment timestamptz := now();
    highest bigint;
BEGIN
    UPDATE hub.devices SET last_contact = moment
    WHERE owner = me AND id = sender AND revoked IS NULL RETURNING sequence INTO highest;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'unknown or revoked device' USING ERRCODE = 'BL401';
    END IF;
    RETURN highest;
END $$;

CREATE FUNCTION hub.heartbeat(sender text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    me bigint := hub.caller();
    moment timestamptz := now();
    highest bigint := hub.contact(sender);
    long_ago timestamptz := moment - interval '30 days';
BEGIN
    UPDATE hub.devices SET last_heartbeat = moment WHERE owner = me AND id = sender;
    -- A retry that outlives its receipt is applied again, which sequences make harmless.
    DELETE FROM hub.batches
    WHERE owner = me AND device = sender AND received < long_ago AND fragment IS NULL;
    RETURN highest;
END $$;

CREATE FUNCTION hub.revoke(which text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    me bigint := hub.caller();
    moment timestamptz := now();
BEGIN
    UPDATE hub.devices SET revoked = moment WHERE owner = me AND id = which AND revoked IS NULL;
    DELETE FROM hub.batches WHERE owner = me AND device = which;
END $$;
