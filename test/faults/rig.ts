import { expect } from '@jest/globals';
import { type ControlPlane, startControlPlane } from '../../dev/control-plane.js';
import { type GitServer, startGitServer } from '../../dev/git-server.js';
import type { Json } from '../../dev/kube-api.js';
import type { CrashPoint } from '../../src/streams/application/crash-points.js';
import { getJson } from '../support/record.js';
import { eventually } from '../support/wait.js';
import { AuditLog } from './audit-log.js';
import { Fleet, SECRET_MARK } from './fleet.js';
import { Installation, type Pod } from './installation.js';
import * as record from './record.js';
import { Topics } from './topics.js';

/** A test here waits out several of Kafka's sessions, on a machine that may be busy. */
export const TEST_TIMEOUT_MS = 400_000;

export const patiently = <T>(check: () => T | Promise<T>) => eventually(check, { timeoutMs: 150_000, intervalMs: 400 });

/** Prints how long a recovery took. It is not asserted: that would test how busy the machine is. */
export function reportTime(what: string, from: Date, to: Date | string): void {
  process.stderr.write(`${what}: ${((new Date(to).getTime() - from.getTime()) / 1000).toFixed(1)} s\n`);
}

/** A process for each role and a second worker, on a cluster of their own, with fifty applications to roll out. */
export class Rig {
  cluster!: ControlPlane;
  audit!: AuditLog;
  git!: GitServer;
  topics!: Topics;
  installation!: Installation;
  fleet!: Fleet;
  api!: Pod;
  watcher!: Pod;
  relay!: Pod;
  workers!: [Pod, Pod];
  private readonly known: Json[] = [];

  get databaseUrl(): string {
    return this.installation.env.SYNCLOG_DATABASE_URL ?? '';
  }

  get pods(): Pod[] {
    return [this.api, this.watcher, this.relay, ...this.workers];
  }

  /** Leaves the processes to be started. */
  async prepare(database: Promise<string>, kafka: Promise<{ brokers: string[] }>): Promise<void> {
    const cluster = startControlPlane({ controllers: false });
    const [databaseUrl, { brokers }] = await Promise.all([database, kafka, cluster]);
    [this.cluster, this.git, this.topics] = [await cluster, await startGitServer(), new Topics(brokers)];
    this.audit = new AuditLog(this.cluster.auditLog);
    this.installation = new Installation(this.cluster, {
      SYNCLOG_DATABASE_URL: databaseUrl,
      SYNCLOG_KAFKA_BROKERS: brokers.join(','),
      SYNCLOG_KAFKA_TOPIC_PREFIX: this.topics.prefix,
      SYNCLOG_POLL_INTERVAL: '1s',
    });
    await this.installation.apply();
    this.fleet = new Fleet(this.cluster.api, this.installation.namespace, this.git.createRepository());
    await this.fleet.create();
    await this.makePods();
  }

  async makePods(): Promise<void> {
    const { installation } = this;
    this.api = await installation.pod('api');
    this.watcher = await installation.pod('watcher');
    this.relay = await installation.pod('relay');
    this.workers = [await installation.pod('worker'), await installation.pod('worker')];
  }

  /** Starts those that do not run, all at once, and waits until all are ready. */
  async startAll(): Promise<void> {
    await Promise.all(this.pods.map((pod) => pod.start()));
  }

  async finish(): Promise<void> {
    await this.installation?.killAll();
    await Promise.all([this.git?.stop(), this.cluster?.stop()]);
  }

  streamOf(name: string): string {
    return `application/${this.installation.namespace}/${name}`;
  }

  async events(after = 0): Promise<Json[]> {
    const fresh = await record.readEvents(this.databaseUrl, this.known.length);
    this.known.push(...fresh.filter(({ position }) => position > this.known.length));
    return this.known.slice(after);
  }

  async head(): Promise<number> {
    return (await this.events()).length;
  }

  async eventsOf(name: string, ...types: string[]): Promise<Json[]> {
    return record.ofType(await this.events(), ...types).filter(({ stream }) => stream === this.streamOf(name));
  }

  /** Commits, and returns once the worker has met this signal in the rollout. */
  async commitUntil(worker: Pod, point: CrashPoint, signal: 'SIGKILL' | 'SIGSTOP'): Promise<void> {
    const trap = worker.arm(point, signal);
    this.fleet.commit();
    await eventually(trap.hasFired, { timeoutMs: 150_000, intervalMs: 10 });
    if (signal === 'SIGKILL') await worker.exited();
  }

  /** Commits, and holds a worker between an intent and its write while the fault begins, so that it always hits the rollout. */
  async amidRollout<T>(fault: () => T | Promise<T>): Promise<T> {
    const [worker] = this.workers;
    await this.commitUntil(worker, 'before-effect', 'SIGSTOP');
    try {
      return await fault();
    } finally {
      await worker.wake();
    }
  }

  async rolledOut(): Promise<void> {
    await patiently(async () => {
      await this.fleet.expectSynced();
      await this.fleet.expectClusterToMatchGit();
    });
  }

  /** What must hold after any fault. */
  async expectNothingLost(): Promise<void> {
    await this.rolledOut();
    const events = await this.events();
    expect(events.filter(({ position }, index) => position !== index + 1)).toEqual([]);
    const streams = this.fleet.names.map((name) => this.streamOf(name));
    record.expectOneOperationPerCommit(events, streams, this.fleet.revisions);
    record.expectOneOutcomePerIntent(events);
    expect(record.ofType(events, 'ConditionSet').filter(({ data }) => data.type === 'UnknownError')).toEqual([]);

    this.audit.expectWritesAnnouncedBy(record.ofType(events, ...record.INTENTS));

    const published = await patiently(async () => {
      const messages = await Promise.all(
        (['events', 'blobs', 'checkpoints'] as const).map((to) => this.topics.read(to)),
      );
      record.expectEveryEventIn(messages[0] ?? [], events);
      return messages.flat();
    });
    record.expectNoSecretValue('the topics', record.textOf(published));
    record.expectNoSecretValue('the dump', await record.dump(this.databaseUrl));
    expect(this.installation.pods.filter((pod) => pod.running && record.mentions(pod.output(), SECRET_MARK))).toEqual(
      [],
    );
  }

  /** Slower, so it is done once for all the faults: the hashes verify, and the operations that a fault cut into replay. */
  async expectRecordToReplay(): Promise<void> {
    expect((await patiently(() => this.api.http('POST', '/api/v1/verify', {}))).body).toMatchObject({ ok: true });
    const recoveries = (await this.events()).filter(({ data }) => data.inferred || data.reason === 'Unknown');
    expect(recoveries.length).toBeGreaterThan(0);
    for (const operation of new Set(recoveries.map((event) => event.operation))) {
      const { verdict, difference } = await getJson(this.api, `/api/v1/operations/${operation}/replay`);
      expect({ operation, verdict, difference }).toEqual({ operation, verdict: 'match' });
    }
  }
}
