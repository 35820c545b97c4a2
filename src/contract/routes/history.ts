import { z } from 'zod';
import { Digest } from '../common.js';
import * as history from '../history.js';
import { Explanation, OperationDetail, Stats } from '../records.js';
import { EVENT_STREAM, type Route } from './route.js';

const OPERATION = '/api/v1/operations/{id}';
const ofOperation = { params: history.OperationParams };

export const historyRoutes = {
  listOperations: {
    method: 'GET',
    path: '/api/v1/operations',
    summary: 'Operations, newest first, of deleted applications too',
    access: 'filtered',
    query: history.HistoryQuery,
    response: history.HistoryPage,
  },
  operationsCsv: {
    method: 'GET',
    path: '/api/v1/operations.csv',
    summary: 'All operations that match, as CSV',
    access: 'filtered',
    query: history.HistorySelection,
    response: z.string(),
    produces: 'text/csv',
  },
  getOperation: {
    method: 'GET',
    path: OPERATION,
    summary: 'One operation',
    access: 'get',
    ...ofOperation,
    response: OperationDetail,
  },
  explain: {
    method: 'GET',
    path: `${OPERATION}/explain`,
    summary: 'Why an operation ended as it did',
    access: 'get',
    ...ofOperation,
    response: Explanation,
  },
  replay: {
    method: 'GET',
    path: `${OPERATION}/replay`,
    summary: "Decide again from an operation's events, and compare with the record",
    access: 'get',
    ...ofOperation,
    response: history.Replay,
  },
  repeatDryRuns: {
    method: 'POST',
    path: `${OPERATION}/dry-runs`,
    summary: "Repeat an operation's dry-runs against the cluster as it is now",
    access: 'get',
    ...ofOperation,
    response: history.DryRuns,
  },
  listDrift: {
    method: 'GET',
    path: '/api/v1/drift',
    summary: 'Changes that made a resource differ from its manifest, newest first',
    access: 'filtered',
    query: history.DriftQuery,
    response: history.DriftPage,
  },
  stats: {
    method: 'GET',
    path: '/api/v1/stats',
    summary: 'Delivery figures, and syncs and failures over time',
    access: 'filtered',
    query: history.StatsQuery,
    response: Stats,
  },
  listEvents: {
    method: 'GET',
    path: '/api/v1/events',
    summary: 'Events. A page may be short, or empty, and still not be the last',
    access: 'filtered',
    query: history.EventsQuery,
    response: history.EventPage,
  },
  streamEvents: {
    method: 'GET',
    path: '/api/v1/stream/events',
    summary: 'Events past `Last-Event-ID`, or past `after`, or else from now on. The id of each is its position',
    access: 'filtered',
    query: history.EventSelection,
    response: history.EventEnvelope,
    produces: EVENT_STREAM,
  },
  getBlob: {
    method: 'GET',
    path: '/api/v1/blobs/{digest}',
    summary: 'A blob that any stream that the caller sees names; 410 if it was redacted',
    access: 'get',
    params: z.object({ digest: Digest }),
    response: z.unknown(),
  },
} satisfies Record<string, Route>;
