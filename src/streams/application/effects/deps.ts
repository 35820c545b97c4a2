import { Inject, Injectable } from '@nestjs/common';
import type { Scope } from '../../../domain/policy/scope.js';
import { Clusters } from '../../../infra/cluster/clusters.js';
import { ControlConfig } from '../../../infra/config/control-config.js';
import { SCOPE } from '../../../infra/config/options.js';
import { Keyring } from '../../../infra/keys/keyring.js';
import { Sources } from '../../../infra/sources/sources.js';
import { Precedence } from '../../../lib/precedence.js';
import { DocumentCache } from '../../store/documents.js';
import { Recorders } from '../../store/recorder.js';
import { ApplicationIndex } from '../application-index.js';
import { Inspector } from './inspector.js';

const CATCH_UP_PAUSE_MS = 2_000;

/** The outside things that an application's effects work on. Effects are plain functions, so they get these through their job. */
@Injectable()
export class EffectDeps {
  /** A watcher that catches up with a large fleet fills the thread, so it pauses for a request to this process's worker. */
  readonly precedence = new Precedence(CATCH_UP_PAUSE_MS);

  constructor(
    readonly clusters: Clusters,
    readonly sources: Sources,
    readonly config: ControlConfig,
    readonly inspector: Inspector,
    readonly keyring: Keyring,
    readonly applications: ApplicationIndex,
    readonly documents: DocumentCache,
    readonly recorders: Recorders,
    @Inject(SCOPE) readonly scope: Scope,
  ) {}
}
