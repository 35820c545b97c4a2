import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { loopbackCertificate } from '../../dev/certificate.js';
import { serve } from '../sources/fixtures.js';
import { eventually, uniqueName } from '../support/wait.js';
import { Bench, changed, containerOf, MODES } from './support.js';

const bench = new Bench();
const name = uniqueName('stamps');
const certificate = await loopbackCertificate();
let writes = 0;

/** Stamps an annotation and a variable, and sends images to a mirror. */
const webhook = await serve(async (request, response) => {
  const { uid, object } = ((await json(request)) as any).request;
  const value = String(++writes);
  const { image, env = [] } = containerOf(object);
  const container = '/spec/template/spec/containers/0';
  const patch = [
    { op: 'add', path: '/metadata/annotations', value: { ...object.metadata.annotations, 'example.com/at': value } },
    {
      op: 'add',
      path: `${container}/env`,
      value: [{ name: 'AT', value }, ...env.filter((it: any) => it.name !== 'AT')],
    },
    { op: 'add', path: `${container}/image`, value: image.replace('example.invalid', 'mirror.invalid') },
  ];
  const answer = { uid, allowed: true, patchType: 'JSONPatch', patch: btoa(JSON.stringify(patch)) };
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: answer }));
}, certificate);

const configuration = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'MutatingWebhookConfiguration',
  metadata: { name },
  webhooks: [
    {
      name: 'stamps.example.com',
      rules: [
        { apiGroups: ['apps'], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['deployments'] },
      ],
      objectSelector: { matchLabels: { stamped: name } },
      clientConfig: { url: webhook.url, caBundle: btoa(certificate.cert) },
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    },
  ],
};
const stamped = () =>
  changed(bench.deployment({ env: [{ name: 'A', value: '1' }] }), (it) => (it.metadata.labels = { stamped: name }));

beforeAll(async () => {
  await bench.server.api.create(configuration);
  await eventually(async () => {
    await bench.server.api.apply(stamped(), { query: { dryRun: 'All' } });
    return writes > 0;
  });
});
afterAll(() => bench.server.api.delete(configuration));

describe.each(MODES)('under a webhook that stamps each write, %s apply', (_, mode) => {
  it('is in sync, with nothing to write', async () => {
    const object = await bench.sync(stamped(), mode);
    expect(object.metadata.annotations).toHaveProperty(['example.com/at']);
  });

  it('still sees a change, and only that', async () => {
    const manifest = stamped();
    await bench.sync(manifest, mode);
    const next = changed(manifest, (it) => {
      Object.assign(containerOf(it), { image: 'example.invalid/web:2', env: [{ name: 'A', value: '2' }] });
    });
    expect(await bench.differences(next, mode)).toEqual([
      'spec.template.spec.containers[0].env[1].value',
      'spec.template.spec.containers[0].image',
    ]);
    expect(containerOf(await bench.sync(next, mode)).image).toBe('mirror.invalid/web:2');
  });
});
