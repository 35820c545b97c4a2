export const EARLIER_SNAPSHOTS = `
  -- They go with the stream's latest one, so a redaction erases them too, whichever release makes it.
  CREATE TABLE earlier_snapshots (
    stream  text COLLATE "C" NOT NULL REFERENCES snapshots ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    format  integer NOT NULL,
    version integer NOT NULL,
    state   text NOT NULL,
    PRIMARY KEY (stream, version)
  )`;

// A row of the history that has closed stays as it is, so a snapshot holds only the open ones and a checksum of the rest.
export const PROJECTION_SNAPSHOTS = `
  CREATE TABLE projection_snapshots (
    -- The position of the one before, or 0.
    after    bigint PRIMARY KEY,
    position bigint NOT NULL,
    format   integer NOT NULL,
    -- The operations that were running, or waiting for their health to settle.
    open     text[] NOT NULL,
    -- Of the rows that have closed since the one before.
    checksum numeric NOT NULL,
    -- The open rows, without what they copy from a blob that can be redacted.
    rows     jsonb NOT NULL,
    trends   jsonb NOT NULL
  );

  CREATE INDEX operations_by_position ON operations (position);

  CREATE FUNCTION projection_checksum(after bigint, until bigint, open text[]) RETURNS numeric
  LANGUAGE sql STABLE SET timezone = 'UTC' AS $$
    SELECT coalesce(sum(hashtextextended(content::text, 0)), 0) FROM (
      SELECT to_jsonb(operations) AS content FROM operations WHERE id IN (
        (SELECT id FROM operations WHERE position > $1 AND position <= $2
         UNION SELECT unnest(open) FROM projection_snapshots WHERE position = $1)
        EXCEPT SELECT unnest($3))
      UNION ALL
      SELECT to_jsonb(drift) FROM drift WHERE position > $1 AND position <= $2) AS closed
  $$;

  CREATE FUNCTION rewind_projections(reached bigint, written jsonb) RETURNS void LANGUAGE sql AS $$
    UPDATE projection_progress SET batch = batch + 1;
    DELETE FROM projection_snapshots WHERE position > reached;
    DELETE FROM operations WHERE position > reached OR position < 1;
    DELETE FROM drift WHERE position > reached OR position < 1;
    DELETE FROM application_trends;
    SELECT write_projections((SELECT batch FROM projection_progress), reached, written);
  $$`;

export const DROP_SNAPSHOTS = `
  DROP FUNCTION rewind_projections, projection_checksum;
  DROP INDEX operations_by_position;
  DROP TABLE projection_snapshots, earlier_snapshots`;
