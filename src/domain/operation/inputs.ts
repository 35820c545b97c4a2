import type { DocumentReader, Documents } from '../documents.js';
import { valueAt } from '../../lib/json.js';
import { serviceAccountFor } from '../policy/project.js';
import { readSyncRequest } from '../policy/read-spec.js';
import type { Agreement, RequestDocument, SourceHolder } from '../records.js';
import { type Problems, readSetup, type Setup, specOf } from '../setup.js';
import { type Retry, sourcesOf, type SyncRequest } from '../spec/application.js';
import type { Source } from '../spec/source.js';
import type { OperationState } from './state.js';

export interface OperationInputs {
  setup: Setup;
  sync: SyncRequest['sync'];
  /** The user to impersonate for dry-runs and writes. */
  impersonate: string | undefined;
  agreed: Agreement['agreed'];
}

const requests = new WeakMap<RequestDocument, ReturnType<typeof readSyncRequest>>();

export function requestOf(document: RequestDocument): ReturnType<typeof readSyncRequest> {
  const reading = requests.get(document) ?? readSyncRequest(document.operation);
  requests.set(document, reading);
  return reading;
}

/** The part of a spec or request that has `source` or `sources`, as it was written. */
export function writtenSources(holder: SourceHolder): { source?: Source; sources?: Source[] } {
  const written = 'spec' in holder ? holder.spec : valueAt(holder.operation, 'sync');
  const sources = valueAt(written, 'sources');
  if (Array.isArray(sources) && sources.length > 0) return { sources: sources as Source[] };
  return { source: (valueAt(written, 'source') ?? undefined) as Source | undefined };
}

export function validSources(holder: SourceHolder): Source[] | Problems {
  const reading = 'spec' in holder ? specOf(holder) : requestOf(holder);
  if ('problems' in reading) return reading;
  return sourcesOf('spec' in reading ? reading.spec : reading.request.sync);
}

export function readInputs(operation: OperationState, documents: DocumentReader): OperationInputs | Problems {
  const { started, context, application: id } = operation;
  const reading = requestOf(documents.read(started.request));
  if ('problems' in reading) return reading;
  // A misspelt `dryRun` or `resources` would turn a careful request into a full sync.
  if (reading.unknownFields.length > 0) {
    return { problems: reading.unknownFields.map((field) => `${field} is not a field of an operation`) };
  }
  const { sync } = reading.request;

  const requested = started.sources ? validSources(documents.read(started.sources)) : sourcesOf(sync);
  if ('problems' in requested) return requested;
  const { controlNamespace, application } = started;
  const setup = readSetup({ id, controlNamespace, application, context }, documents, {
    sources: requested.length > 0 ? requested : undefined,
    options: sync.syncOptions?.length ? sync.syncOptions : undefined,
  });
  if ('problems' in setup) return setup;
  if (setup.document.metadata.deletionTimestamp && started.trigger !== 'deletion') {
    return { problems: ['the application is being deleted'] };
  }

  const account = serviceAccountFor(setup.project, setup.settings, {
    server: setup.cluster.server,
    destinationNamespace: setup.destinationNamespace,
    applicationNamespace: id.namespace,
  });
  if ('problem' in account) return { problems: [account.problem] };
  return {
    setup,
    sync,
    impersonate: account.user ?? undefined,
    agreed: started.agreed ? documents.read(started.agreed).agreed : {},
  };
}

/** The request's retry policy or, where it gives none, the spec's. An invalid request is never retried. */
export function retryOf({ started }: OperationState, documents: DocumentReader): Retry {
  const request = requestOf(documents.read(started.request));
  const application = specOf(documents.read(started.application));
  if ('problems' in request || 'problems' in application) return {};
  const { retry = {} } = request.request;
  return Object.keys(retry).length > 0 ? retry : (application.spec.syncPolicy?.retry ?? {});
}

/** All that one decision about a valid operation is made from. */
export interface StepContext {
  operation: OperationState;
  inputs: OperationInputs;
  documents: Documents;
  now: string;
}
