import { z } from 'zod';
import * as audit from '../audit.js';
import type { Route } from './route.js';

export const auditRoutes = {
  exportBundle: {
    method: 'GET',
    path: '/api/v1/export',
    summary: 'A bundle that verifies and replays offline',
    access: 'filtered',
    query: audit.ExportQuery,
    response: z.string(),
    produces: 'application/x-ndjson',
  },
  checkpoint: {
    method: 'GET',
    path: '/api/v1/checkpoint',
    summary: 'A signed statement of the log so far',
    access: 'token',
    response: audit.SignedCheckpoint,
  },
  publicKey: {
    method: 'GET',
    path: '/api/v1/public-key',
    summary: 'The key that checks the signatures of checkpoints and bundles',
    access: 'token',
    response: audit.PublicKey,
  },
  rotateKeys: {
    method: 'POST',
    path: '/api/v1/key-rotations',
    summary: 'Rotate the keys, or go on with a rotation that did not finish',
    access: 'rotate',
    body: audit.RotateKeysBody,
    response: audit.KeyRotation,
  },
  verify: {
    method: 'POST',
    path: '/api/v1/verify',
    summary: 'Check the whole log',
    access: 'audit',
    body: audit.VerifyBody,
    response: audit.Verification,
  },
  redact: {
    method: 'POST',
    path: '/api/v1/redactions',
    summary: 'Erase a blob that is no longer current',
    access: 'redact',
    body: audit.RedactBody,
    response: audit.Redaction,
  },
} satisfies Record<string, Route>;
