import { z } from 'zod';
import { Time } from './values.js';

const segment = z.string().describe("The file's name");
const location = z.string().describe('A folder, or an s3:// URL');

export const archiveEvents = {
  ArchiveStarted: z
    .object({ segment, location, before: Time })
    .describe('A segment is about to be written to the archive'),
  SegmentArchived: z
    .object({
      segment,
      location,
      size: z.int(),
      sha256: z.string(),
      key: z.string().describe('The id of the sealing key'),
      events: z.object({ first: z.int(), last: z.int(), since: Time, until: Time }).optional(),
      blobs: z
        .object({ count: z.int(), digests: z.string().describe('The SHA-256 of their digests, joined by commas') })
        .optional(),
    })
    .describe('The segment was read back and found whole. The database is about to be freed of what it holds'),
  SegmentFreed: z
    .object({ segment, events: z.int(), blobs: z.int() })
    .describe('So many events and blobs are now only in the segment'),
  ArchiveFailed: z
    .object({ segment, message: z.string() })
    .describe('The segment was given up, and nothing was freed for it'),
};
