import { z } from 'zod';
import { Time } from './values.js';

const until = Time.describe('The latest moment of which the cluster bears witness');

export const gapEvents = {
  LogGapFound: z
    .object({
      since: Time.nullable().describe('When the last event before the gap was appended. Null if the log is new'),
      until,
      applications: z.int().describe('How many bear witness'),
    })
    .describe("Applications' statuses tell of events that this log lacks: the database was restored, or is new"),
  EventsLost: z
    .object({ until })
    .describe('An application or a set starts again from what the cluster shows, and its deletions wait'),
  DeletionsResumed: z
    .object({ reason: z.string().optional() })
    .describe('Someone let an application delete again, after its events were lost'),
};
