import { blobDigest, readInPortions } from '../../infra/log/blobs.js';
import type { Queryable } from '../../infra/log/database.js';
import type { Findings } from './verdict.js';

const LINKS_PER_READ = 1000;

// One statement, so that a redaction under way is seen with its event or not at all.
const NEXT_BLOBS = `
  SELECT digest, position, coalesce(length(bytes), 0) AS size, bytes IS NOT NULL AND salt IS NOT NULL AS present,
         EXISTS (SELECT FROM archived_blobs JOIN archive_segments ON id = segment
                 WHERE digest = links.digest AND last_position IS NULL) AS archived,
         digest IN (SELECT substring(data::text FROM '"digest":"([^"]*)"') FROM events WHERE type = 'BlobRedacted') AS redacted
  FROM (SELECT digest, min(position) AS position FROM stream_blobs WHERE digest > $1
        GROUP BY digest ORDER BY digest LIMIT $2) links
  LEFT JOIN blobs USING (digest) ORDER BY digest`;

interface Row {
  digest: string;
  position: number;
  size: number;
  present: boolean;
  /** `verifyArchive` has read it. */
  archived: boolean;
  redacted: boolean;
}

/** Every blob that came with an append must match its digest, or be on record as redacted. */
export async function verifyBlobs(db: Queryable, findings: Findings): Promise<void> {
  for (let after: string | undefined = ''; after !== undefined;) {
    const rows: Row[] = await db.query<Row>(NEXT_BLOBS, [after, LINKS_PER_READ]);
    const positions = new Map(rows.map(({ digest, position }) => [digest, position]));
    const report = (digest: string, problem: string): void => {
      const position = positions.get(digest) ?? null;
      findings.report(position, `Blob ${digest}, stored with the event at position ${position}, ${problem}.`);
    };
    for (const { digest, present, archived, redacted } of rows) {
      if (archived && !present) findings.blobs++;
      if (!present && !archived && !redacted) report(digest, 'is missing, and no redaction is on record');
      if ((present || archived) && redacted) report(digest, 'was redacted, but is still stored');
    }
    const readable = rows.filter(({ present }) => present);
    for await (const blobs of readInPortions(db, readable)) {
      findings.blobs += blobs.length;
      for (const { digest, salt, bytes } of blobs) {
        if (blobDigest(salt, bytes) !== digest) report(digest, 'does not match its digest');
      }
    }
    after = rows.at(-1)?.digest;
  }
}
