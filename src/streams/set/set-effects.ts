import pLimit from 'p-limit';
import type { Digest } from '../../domain/documents.js';
import type { Draft } from '../../domain/events/index.js';
import { LiveApplication, WriteAction } from '../../domain/events/sets.js';
import { Failure } from '../../domain/events/values.js';
import type { KubeObject } from '../../domain/resource.js';
import type { SetEffect } from '../../domain/set/decide.js';
import { differencesBetween, observeApplication } from '../../domain/set/live.js';
import { setupOf, type Wanted } from '../../domain/set/plan.js';
import type { Intent, SetState } from '../../domain/set/state.js';
import { conflict } from '../../infra/cluster/apply/write.js';
import { Cluster } from '../../infra/cluster/cluster.js';
import { classify, RequestFailedError } from '../../infra/cluster/failures.js';
import { DifferenceIgnorer } from '../../infra/cluster/ignore/ignore-differences.js';
import { Keyring } from '../../infra/keys/keyring.js';
import { type Json, type JsonObject, valueAt } from '../../lib/json.js';
import { clip } from '../../lib/text.js';
import { failureOf, forRecord } from '../application/effects/job.js';
import { type KubeRequest, succeeded } from '../../infra/cluster/client.js';
import { applicationRef, inBatches, type Write } from '../../domain/set/writes.js';
import { Claim } from '../runner/claim.js';
import { maskOf } from '../store/conceal.js';
import { isSealed } from '../store/vault.js';
import { isOnRecord, SetGenerator } from './generator.js';
import { changeRequest, createRequest, isOvertaken } from './requests.js';
import { wantedApplication } from './wanted-application.js';

const PARALLEL_REQUESTS = 32;
/** How long the generators may hold a worker's slot. */
const PATIENCE_MS = 1_000;

export interface SetEffectDeps {
  cluster: Cluster;
  generator: SetGenerator;
  ignorer: DifferenceIgnorer;
  keyring: Keyring;
}

type Manifests = (digest: Digest<KubeObject> | undefined) => KubeObject;

/** Performs what a set's decider asks for. A cluster that does not answer is thrown, and leaves the intents open. */
export class SetEffects {
  constructor(
    private readonly claim: Claim<SetState>,
    private readonly deps: SetEffectDeps,
  ) {}

  async perform(effects: SetEffect[], isRecheck: boolean): Promise<Draft[]> {
    const outcomes: Draft[] = [];
    for (const effect of effects) outcomes.push(...(await this.performOne(effect, isRecheck)));
    return outcomes;
  }

  private async performOne(effect: SetEffect, isRecheck: boolean): Promise<Draft[]> {
    const { state, recorder, slot } = this.claim;
    const intents = Object.values(state.intents);
    switch (effect.type) {
      case 'Generate': {
        const outcome = await slot.leaveIfSlow(this.deps.generator.outcome(state, recorder), PATIENCE_MS);
        return isRecheck && isOnRecord(state, outcome) ? [] : [outcome];
      }
      case 'Compare':
        return this.compare(effect.applications);
      case 'Write': {
        const manifests = await this.manifests(intents.map(({ manifest }) => manifest));
        const outcomes = await this.forEach(intents, (intent) => this.write(intent, manifests));
        const hasLost = outcomes.some(({ data }) => valueAt(data, 'reason') === 'SecretLost');
        return hasLost
          ? [...outcomes, { type: 'GenerationRequested', data: { cause: 'sealed values lost' } }]
          : outcomes;
      }
      case 'Recover':
        return this.forEach(intents, (intent) => this.recover(intent));
      case 'DryRun': {
        const manifests = await this.manifests(effect.writes.map(({ manifest }) => manifest));
        return this.forEach(effect.writes, (write) => this.dryRun(write, manifests));
      }
    }
  }

  /** What did get an answer is recorded. A fault comes up again in the next round, by itself. */
  private async forEach<Item, Result>(
    items: Item[],
    work: (item: Item) => Promise<Result | Result[]>,
  ): Promise<Result[]> {
    const limit = pLimit(PARALLEL_REQUESTS);
    const settled = await Promise.allSettled(items.map((item) => limit(work, item)));
    const results = settled.flatMap((one) => (one.status === 'fulfilled' ? one.value : []));
    const fault = settled.find((one) => one.status === 'rejected');
    if (fault && results.length === 0) throw fault.reason;
    return results;
  }

  private async manifests(wanted: (Digest<KubeObject> | undefined)[]): Promise<Manifests> {
    const { documents, vault } = this.claim.recorder;
    await documents.load(wanted);
    const sealed = wanted.flatMap((digest) => (digest && isSealed(documents.read(digest)) ? digest : []));
    const originals = await vault.reveal(sealed);
    return (digest) => {
      const manifest = digest && (sealed.includes(digest) ? originals.get(digest) : documents.read(digest));
      if (manifest) return manifest;
      throw new RequestFailedError('', {
        reason: 'SecretLost',
        message: 'its credentials are no longer in the database',
        permanent: false,
      });
    };
  }

  private read(name: string): Promise<KubeObject | null> {
    return this.deps.cluster.get(applicationRef(this.claim.state.id.namespace, name));
  }

  private observe(application: KubeObject | null): LiveApplication | null {
    const mask = (value: Json): string => maskOf(value, this.deps.keyring);
    return application && observeApplication(application, this.claim.state.observed?.uid ?? '', mask);
  }

  private async wanted(manifest: KubeObject, live: KubeObject): Promise<KubeObject> {
    const { state, recorder } = this.claim;
    const setup = setupOf(state, recorder.documents)?.setup;
    if (!setup || 'problems' in setup) throw new RequestFailedError('', conflict());
    return wantedApplication(this.deps.ignorer, setup, manifest, live);
  }

  private async compare(applications: Wanted[]): Promise<Draft[]> {
    const manifests = await this.manifests(applications.map(({ application }) => application.manifest));
    let hasLost = false;
    const compared = await this.forEach(applications, async ({ application: { name, manifest }, basis }) => {
      const object = await this.read(name);
      const result = { name, basis, live: this.observe(object) };
      try {
        const differences = object ? differencesBetween(object, await this.wanted(manifests(manifest), object)) : [];
        return { differences: differences.slice(0, 5).map((path) => clip(path, 150)), ...result };
      } catch (error) {
        const { reason, message } = failureOf(error);
        hasLost ||= reason === 'SecretLost';
        return { differences: [], problem: clip(`Application ${name}: ${message}`, 500), ...result };
      }
    });
    if (hasLost) return [{ type: 'GenerationRequested', data: { cause: 'sealed values lost' } }];
    return inBatches(compared).map((batch) => ({
      type: 'GeneratedApplicationsCompared',
      data: { applications: batch },
    }));
  }

  /** Null, with the Application as it is, if that is no longer what the write was decided on. */
  private async requestFor(
    write: Write,
    manifests: Manifests,
  ): Promise<{ request: KubeRequest | null; live?: KubeObject | null }> {
    const { name, action, precondition, manifest } = write;
    if (!precondition) return { request: createRequest(manifests(manifest)) };
    const live = await this.read(name);
    const seen = this.observe(live);
    const holds = seen?.owned && seen.uid === precondition.uid && seen.digest === precondition.digest;
    if (!live || !holds || (action === 'sync' && live.operation)) return { request: null, live };
    return {
      request: changeRequest(
        write,
        live,
        action === 'update' ? await this.wanted(manifests(manifest), live) : undefined,
      ),
      live,
    };
  }

  private async write(intent: Intent, manifests: Manifests): Promise<Draft> {
    const { auditId, resource, action } = intent;
    try {
      const { request, live } = await this.requestFor({ name: resource.name, ...intent }, manifests);
      if (!request) return failed(intent, conflict(), this.observe(live ?? null));
      await this.claim.recorder.confirmFence();
      const response = await this.deps.cluster.client.request({ ...request, auditId });
      if (isOvertaken(response, request))
        return failed(intent, conflict(response.status), this.observe(await this.read(resource.name)));
      if (response.status >= 500) return await this.recover(intent, classify(response, resource));
      if (!succeeded(response)) return failed(intent, classify(response, resource));
      const answer = response.body as KubeObject;
      const isGone = action === 'delete' && !answer.metadata?.deletionTimestamp;
      return {
        type: 'ApplicationWriteSucceeded',
        data: { auditId, action, resource, live: isGone ? null : this.observe(answer) },
      };
    } catch (error) {
      return failed(intent, failureOf(error));
    }
  }

  private async recover(intent: Intent, failure?: Failure): Promise<Draft> {
    const { auditId, resource, action, precondition } = intent;
    const object = await this.read(resource.name);
    const live = this.observe(object);
    const isSame = live?.uid === precondition?.uid;
    const hasLanded: Record<WriteAction, unknown> = {
      create: live?.owned,
      update: isSame && live?.digest !== precondition?.digest,
      delete: !isSame || live?.deleting,
      sync: isSame && object?.operation,
      orphan: isSame && !live?.owned,
      preserve: isSame && !live?.cascades,
    };
    if (hasLanded[action])
      return { type: 'ApplicationWriteSucceeded', data: { auditId, action, resource, live, inferred: true } };
    const message = 'no answer to the write was seen, and the Application does not show it';
    return failed(intent, failure ?? { reason: 'Unknown', message, permanent: false }, live);
  }

  private async dryRun(write: Write, manifests: Manifests): Promise<Draft[]> {
    const passed: Draft[] = [
      {
        type: 'ApplicationDryRunPassed',
        data: { resource: applicationRef(this.claim.state.id.namespace, write.name) },
      },
    ];
    try {
      const { request } = await this.requestFor(write, manifests);
      if (!request) return passed;
      const body = request.method === 'DELETE' ? { ...(request.body as JsonObject), dryRun: ['All'] } : request.body;
      const response = await this.deps.cluster.client.request({
        ...request,
        body,
        query: { ...request.query, dryRun: 'All' },
      });
      return succeeded(response) || response.status === 409 ? passed : [];
    } catch (error) {
      return failureOf(error).reason === 'SecretLost' ? passed : [];
    }
  }
}

function failed({ auditId, action, resource }: Intent, failure: Failure, live?: LiveApplication | null): Draft {
  return { type: 'ApplicationWriteFailed', data: { auditId, action, resource, live, ...forRecord(failure) } };
}
