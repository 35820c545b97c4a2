import { expect, it } from '@jest/globals';
import { INSTALLATION_ID, markOf, TRACKING_ID, withMark, type Tracker } from '../../src/domain/policy/tracking.js';
import { refOf, type KubeObject } from '../../src/domain/resource.js';

const LABEL = 'app.kubernetes.io/instance';
const tracker = (tracking: Partial<Tracker['tracking']> = {}, instance = 'shop'): Tracker => ({
  tracking: { method: 'annotation', labelKey: LABEL, ...tracking },
  instance,
  destinationNamespace: 'dest',
});
const service: KubeObject = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web', namespace: 'ns' } };
const mark = (object: KubeObject, by = tracker()) => withMark(object, refOf(object), by);

it("writes Argo CD's tracking id on a copy", () => {
  expect(mark(service).metadata).toEqual({
    ...service.metadata,
    annotations: { [TRACKING_ID]: 'shop:/Service:ns/web' },
  });
  expect(service.metadata.annotations).toBeUndefined();
});

it('marks a cluster-scoped object with the destination namespace, and knows it after that has changed', () => {
  const role = mark({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: 'system:a:b' },
  });
  expect(role.metadata.annotations).toEqual({
    [TRACKING_ID]: 'shop:rbac.authorization.k8s.io/ClusterRole:dest/system:a:b',
  });
  expect(markOf(role, { ...tracker(), destinationNamespace: 'moved' })).toEqual({ owner: 'ours' });
});

it.each(['annotation', 'label', 'annotation+label'] as const)(
  'tells ours from others and from none by %s',
  (method) => {
    const marked = mark(service, tracker({ method }));
    expect(markOf(marked, tracker({ method }))).toEqual({ owner: 'ours' });
    expect(markOf(marked, tracker({ method }, 'team_shop'))).toEqual({ owner: 'other', instance: 'shop' });
    expect(markOf(service, tracker({ method }))).toEqual({ owner: 'none' });
  },
);

it('cuts the label that accompanies an annotation, and lets only the annotation decide', () => {
  const both = tracker({ method: 'annotation+label' }, `${'a'.repeat(62)}-tail`);
  expect(mark(service, both).metadata.labels).toEqual({ [LABEL]: 'a'.repeat(62) });
  expect(markOf(mark(service, tracker({ method: 'label' })), tracker({ method: 'annotation+label' }))).toEqual({
    owner: 'none',
  });
});

it.each([
  'shop:/Service:ns/other',
  'shop:/Service:other/web',
  'shop:/Secret:ns/web',
  'shop:apps/Service:ns/web',
  'shop',
])('takes %j for a copy', (id) => {
  const copy = { ...service, metadata: { ...service.metadata, annotations: { [TRACKING_ID]: id } } };
  expect(markOf(copy, tracker())).toEqual({ owner: 'none' });
});

it('never claims what another installation marked', () => {
  const blue = mark(service, tracker({ installationId: 'blue' }));
  const foreign = { owner: 'other', instance: 'shop', installationId: 'blue' };
  expect(blue.metadata.annotations?.[INSTALLATION_ID]).toBe('blue');
  expect(markOf(blue, tracker({ installationId: 'blue' }))).toEqual({ owner: 'ours' });
  expect(markOf(blue, tracker({ installationId: 'green' }))).toEqual(foreign);
  expect(markOf(blue, tracker())).toEqual(foreign);
  expect(markOf(mark(service), tracker({ installationId: 'blue' }))).toEqual({ owner: 'none' });
});

it("neither marks nor claims a CRD, even one that bears a chart's instance label", () => {
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'a.b.io', labels: { [LABEL]: 'shop' } },
  };
  expect(mark(crd)).toEqual(crd);
  expect(markOf(crd, tracker({ method: 'label' }))).toEqual({ owner: 'none' });
});

it('leaves wrongly typed metadata for the server to refuse', () => {
  const odd: any = { ...service, metadata: { name: 'web', annotations: ['a'], labels: null } };
  expect(mark(odd, tracker({ method: 'annotation+label' })).metadata).toEqual({
    name: 'web',
    annotations: ['a'],
    labels: { [LABEL]: 'shop' },
  });
});
