import type { Logger } from '../../lib/logger.js';
import type { Keyring } from '../keys/keyring.js';
import { Archive } from './archive/archive.js';
import { BlobStore } from './blobs.js';
import type { Database } from './database.js';
import { EventLog } from './event-log.js';
import { SealedValues } from './sealed-values.js';
import { Snapshots } from './snapshots.js';

export interface Store {
  db: Database;
  log: EventLog;
  blobs: BlobStore;
  snapshots: Snapshots;
  sealed: SealedValues;
  keyring: Keyring;
  archive: Archive;
}

export const STORE = Symbol('store');

export function createStore(db: Database, keyring: Keyring, logger: Logger, archiveFrom?: string): Store {
  return {
    db,
    log: new EventLog(db, logger),
    blobs: new BlobStore(db, keyring),
    snapshots: new Snapshots(db),
    sealed: new SealedValues(db),
    keyring,
    archive: new Archive(db, keyring, archiveFrom),
  };
}
