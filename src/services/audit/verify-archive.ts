import { SegmentUnavailableError } from '../../infra/log/archive/archive.js';
import { type Segment, SEGMENT_COLUMNS } from '../../infra/log/archive/catalog.js';
import { asRows, rowsIn } from '../../infra/log/archive/queries.js';
import type { BlobFrame } from '../../infra/log/archive/segment.js';
import { blobDigest } from '../../infra/log/blobs.js';
import type { Store } from '../../infra/log/store.js';
import type { Findings } from './verdict.js';

const SEGMENTS = `
  SELECT ${SEGMENT_COLUMNS}, EXISTS (
    SELECT FROM events WHERE position = id AND type = 'SegmentArchived' AND text_member(data, 'sha256') = sha256
      AND (first_position::text, last_position::text) IS NOT DISTINCT FROM (data#>>'{events,first}', data#>>'{events,last}')
  ) AS recorded
  FROM archive_segments WHERE id > $1 ORDER BY id LIMIT 1000`;

const BLOBS = 'SELECT digest, salt, start, length FROM archived_blobs WHERE segment = $1';

// The streams that the database no longer has all of, and whose frames it would not find.
const UNLISTED = `
  SELECT stream FROM jsonb_to_recordset($2) AS frame(stream text, first integer, last integer, start integer, length integer)
  WHERE NOT EXISTS (
      SELECT FROM archived_streams AS listed WHERE listed.stream = frame.stream COLLATE "C" AND last_version = last
        AND (first_version, segment, listed.start, listed.length) = (first, $1, frame.start, frame.length))
    AND last - first + 1 > (
      SELECT count(*) FROM events WHERE events.stream = frame.stream COLLATE "C" AND version BETWEEN first AND last)`;

// The first event that the database no longer has, and that a question by type, time, operation or namespace would miss.
const UNINDEXED = `
  SELECT min(given.position) AS position
  FROM (${rowsIn('$2')}) AS given JOIN archive_segments AS segment ON segment.id = $1
  LEFT JOIN archived_operations AS known ON known.id = given.operation
  WHERE NOT EXISTS (SELECT FROM events WHERE position = given.position) AND (
    type = ANY(types) AND time BETWEEN first_time AND last_time
    AND (operation IS NULL OR known.stream = given.stream AND version BETWEEN first_version AND last_version)
    AND (type <> ALL($3) OR namespace_touched(data) = ANY(namespaces))) IS NOT TRUE`;
const WRITE_INTENTS = ['ApplyStarted', 'PruneStarted', 'NamespaceApplyStarted'];

/** Reads every segment, one at a time. Tells whether those of events could all be read. */
export async function verifyArchive(store: Store, findings: Findings): Promise<boolean> {
  let hasAllEvents = true;
  for (let after: number | undefined = 0; after !== undefined;) {
    const segments: (Segment & { recorded: boolean })[] = await store.db.query(SEGMENTS, [after]);
    for (const segment of segments) {
      const { id, name, first, last, recorded } = segment;
      if (!recorded) findings.report(id, `Segment ${name} is not the one that is on record at position ${id}.`);
      try {
        await (last > 0 ? checkEvents : checkBlobs)(store, segment, findings);
      } catch (error) {
        if (!(error instanceof SegmentUnavailableError)) throw error;
        const content = last > 0 ? `The events at positions ${first} to ${last}` : 'Some blobs';
        findings.report(first || id, `${content} are archived, and ${error.message}.`);
        hasAllEvents &&= last === 0;
      }
    }
    after = segments.at(-1)?.id;
  }
  return hasAllEvents;
}

async function checkEvents({ db, archive }: Store, segment: Segment, findings: Findings): Promise<void> {
  const { events, frames } = await archive.open(segment, (bytes, codec) => codec.openEvents(bytes));
  for (const { stream } of await db.query<{ stream: string }>(UNLISTED, [segment.id, JSON.stringify(frames)]))
    findings.report(
      segment.first,
      `The database has lost track of the events of ${stream} in segment ${segment.name}.`,
    );
  const rows = asRows(events.map((event) => (WRITE_INTENTS.includes(event.type) ? event : { ...event, data: {} })));
  const [first] = await db.query<{ position: number | null }>(UNINDEXED, [segment.id, rows, WRITE_INTENTS]);
  if (first?.position)
    findings.report(
      first.position,
      `The database's index of segment ${segment.name} misses the event at position ${first.position}.`,
    );
}

async function checkBlobs({ db, archive }: Store, segment: Segment, findings: Findings): Promise<void> {
  const wanted = await db.query<BlobFrame & { salt: Uint8Array }>(BLOBS, [segment.id]);
  if (wanted.length === 0) return;
  await archive.eachBlob(segment, wanted, ({ digest, salt, bytes }) => {
    if (blobDigest(salt, bytes) !== digest)
      findings.report(segment.id, `Blob ${digest}, in segment ${segment.name}, does not match its digest.`);
  });
}
