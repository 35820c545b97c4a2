const TABLES = `
  CREATE TABLE watchers (
    id          text COLLATE "C" PRIMARY KEY,
    term        bigint NOT NULL,
    renewed_at  timestamptz NOT NULL,
    expires_at  timestamptz NOT NULL,
    ready_since timestamptz
  );

  CREATE TABLE shards (
    name   text COLLATE "C" PRIMARY KEY,
    term   bigint NOT NULL,
    holder text COLLATE "C"
  )`;

// The watchers hold the lease "watcher" together, so one of release 1, which wants it alone, never runs beside them.
// It expires no sooner than any of their own rows. Each function locks it first, which rules out deadlocks.
const JOIN = `
  CREATE FUNCTION join_watchers(member text, ttl interval) RETURNS bigint LANGUAGE plpgsql AS $$
  DECLARE
    lease leases;
    expiry timestamptz;
  BEGIN
    INSERT INTO leases (name) VALUES ('watcher') ON CONFLICT DO NOTHING;
    SELECT * INTO lease FROM leases WHERE name = 'watcher' FOR UPDATE;
    IF lease.expires_at < clock_timestamp() THEN
      lease.term := lease.term + 1;
      DELETE FROM watchers;
    ELSIF NOT EXISTS (SELECT FROM watchers WHERE term = lease.term) THEN
      RETURN NULL;
    END IF;
    DELETE FROM watchers WHERE expires_at < clock_timestamp() - interval '1 hour';
    expiry := coalesce(clock_timestamp() + ttl, 'infinity');
    INSERT INTO watchers (id, term, renewed_at, expires_at) VALUES (member, lease.term, clock_timestamp(), expiry);
    UPDATE leases SET term = lease.term, expires_at = greatest(expires_at, expiry) WHERE name = 'watcher';
    RETURN lease.term;
  END $$`;

const RENEW = `
  CREATE FUNCTION renew_watcher(member text, held bigint, ttl interval) RETURNS bigint LANGUAGE plpgsql AS $$
  DECLARE
    expiry timestamptz := clock_timestamp() + ttl;
  BEGIN
    UPDATE leases SET expires_at = greatest(expires_at, expiry) WHERE name = 'watcher' AND term = held;
    IF NOT FOUND THEN RETURN NULL; END IF;
    UPDATE watchers SET renewed_at = expiry - ttl, expires_at = expiry
    WHERE id = member AND expires_at > clock_timestamp();
    IF NOT FOUND THEN RETURN NULL; END IF;
    RETURN (SELECT count(*) FROM watchers WHERE expires_at > clock_timestamp());
  END $$`;

const LEAVE = `
  CREATE FUNCTION leave_watchers(member text, held bigint) RETURNS void LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM FROM leases WHERE name = 'watcher' AND term = held FOR UPDATE;
    IF NOT FOUND THEN RETURN; END IF;
    DELETE FROM watchers WHERE id = member;
    IF NOT EXISTS (SELECT FROM watchers WHERE expires_at > clock_timestamp()) THEN
      UPDATE leases SET term = term + 1, expires_at = '-infinity' WHERE name = 'watcher';
    END IF;
  END $$`;

export const WATCHERS = [TABLES, JOIN, RENEW, LEAVE];

export const DROP_WATCHERS = 'DROP FUNCTION join_watchers, renew_watcher, leave_watchers; DROP TABLE watchers, shards';
