import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { temporaryFolder } from '../../dev/processes.js';
import { secret } from '../support/manifests.js';
import { useStage } from '../support/stage.js';
import { eventually } from '../support/wait.js';
import { SECRET_MARK } from './fleet.js';
import { expectOneOutcomePerIntent, mentions, ofType } from './record.js';
import { patiently, TEST_TIMEOUT_MS } from './rig.js';

const faults = temporaryFolder('faults');
const stage = useStage({ embedded: true, env: { SYNCLOG_TEST_FAULTS_DIR: faults } });

it(
  'goes on with the same operation after kill -9 amid a sync of hundreds of Secrets',
  async () => {
    const { synclog, api } = stage;
    const destination = await api.createNamespace(`${stage.namespace}-vault`);
    const values = Array.from({ length: 300 }, (_, index) => `${SECRET_MARK}-${index}`);
    const manifests = values.map((value, index) => secret(`secret-${index}`, { value }));
    const live = async () => {
      const secrets = await api.list({ apiVersion: 'v1', kind: 'Secret', namespace: destination });
      return secrets.map(({ data }) => atob(data.value)).sort();
    };

    writeFileSync(join(faults, 'after-effect.SIGKILL'), '');
    const application = await stage.application({ manifests, destination, createNamespace: false });
    await patiently(() => !synclog.running);
    const { length: written } = await live();
    expect(written).toBeGreaterThan(0);
    expect(written).toBeLessThan(values.length);

    await synclog.start();
    await patiently(async () => expect(await live()).toEqual(values.toSorted()));
    await application.synced();
    await eventually(async () =>
      expect(await application.operations()).toMatchObject([{ phase: 'Succeeded', attempts: 1 }]),
    );
    const events = await application.events();
    expectOneOutcomePerIntent(events);
    expect(ofType(events, 'ApplyStarted')).toHaveLength(values.length);
    expect(events.filter(({ data }) => data.inferred)).toHaveLength(written);
    expect(mentions(JSON.stringify(events) + synclog.output(), SECRET_MARK)).toBe(false);
  },
  TEST_TIMEOUT_MS,
);
