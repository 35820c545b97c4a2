import { z } from 'zod';
import { digestOf } from '../documents.js';
import type { Settings } from '../policy/settings.js';
import { Time } from './values.js';

export const systemEvents = {
  LogCreated: z
    .looseObject({ log: z.string(), cluster: z.string(), namespace: z.string() })
    .describe('The first event: it names the log, its cluster, its control namespace and its keys'),
  WatchStarted: z
    .object({ unwatchedSince: Time.nullable().describe('Null the first time') })
    .describe('A watcher has listed the Applications and is following them. Since `unwatchedSince`, none was'),
  SettingsObserved: z
    .object({ settings: digestOf<Settings>('the settings from argocd-cm'), manager: z.string().nullable() })
    .describe('The settings that affect syncing changed'),
  RequestRefused: z
    .object({ action: z.string(), application: z.string().nullable(), status: z.int(), reason: z.string() })
    .describe("A signed-in caller's request to change something was refused"),
  BlobRedacted: z
    .looseObject({
      digest: digestOf('now erased'),
      reason: z.string(),
      redactedCopy: digestOf(
        'a plan or an index without its image names and namespace metadata, read in its place',
      ).optional(),
    })
    .describe('A blob was erased'),
};
