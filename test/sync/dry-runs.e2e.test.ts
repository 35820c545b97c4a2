import { describe, expect, it } from '@jest/globals';
import type { Json, Manifest } from '../../dev/kube-api.js';
import { argo, configMap, deployment, service } from '../support/manifests.js';
import { type TestApplication, useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';

const stage = useStage();
const SKIP = { annotations: { 'synclog.dev/dry-run': 'skip' } };

describe('a refusal that an earlier step cures', () => {
  it.concurrent('lets a renamed Service keep its node port', async () => {
    const exposed = (name: string, nodePort?: number): Manifest => ({
      ...service(name),
      spec: { type: 'NodePort', ports: [{ port: 80, nodePort }] },
    });
    const app = await stage.application({ manifests: [exposed('old')] });
    await app.synced();
    const { nodePort } = (await app.find(exposed('old'))).spec.ports[0];

    await app.push([exposed('new', nodePort)]);

    expect(await app.operation(2)).toMatchObject({ phase: 'Succeeded', attempts: 1 });
    expect((await app.find(exposed('new'))).spec.ports[0].nodePort).toBe(nodePort);
  });

  it.concurrent('lets a selector change once a PreSync hook has deleted the old Deployment', async () => {
    const app = await stage.application({ manifests: [deployment('web')] });
    await app.synced();
    const relabelled = { ...deployment('other'), metadata: { name: 'web' } };
    const hook = service('hook', 80, argo({ hook: 'PreSync' }));
    hook.spec = { ...hook.spec, type: 'LoadBalancer', allocateLoadBalancerNodePorts: false };

    await app.push([hook, relabelled]);
    await app.reaches({ operationState: { message: expect.stringContaining('waiting for completion of hook') } });
    await stage.api.delete(app.at(relabelled));
    const status = { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } };
    await stage.api.patch(app.at(hook), { status }, { subresource: 'status' });

    expect(await app.operation(2)).toMatchObject({ phase: 'Succeeded', attempts: 1 });
    expect((await app.find(relabelled)).spec.selector.matchLabels).toEqual({ app: 'other' });
  });

  it.concurrent('bootstraps a parent whose ConfigMap is in a namespace that its child makes', async () => {
    const child = stage.draft({ manifests: [configMap('own')] });
    const settings = configMap('settings', {}, { namespace: child.application.destination });
    const parent = await stage.application({
      manifests: [child.manifest, settings],
      retry: { limit: 3, backoff: { duration: '1s' } },
    });

    expect(await parent.operation(1)).toMatchObject({ phase: 'Succeeded' });
    expect(await parent.find(settings)).toBeDefined();
  });

  it.concurrent('is not hoped for where the manifest is invalid in itself', async () => {
    const manifests = [configMap('hook', {}, argo({ hook: 'PreSync' })), deployment('web', { replicas: -1 })];
    const app = await stage.application({ manifests });

    expect(await app.operation(1)).toMatchObject({ phase: 'Failed', message: expect.stringContaining('(dry run)') });
    expect(await app.events('ApplyStarted')).toEqual([]);
  });
});

describe('an admission rule that refuses only dry-runs', () => {
  async function refusingNamespace(): Promise<string> {
    const name = await stage.api.createNamespace(uniqueName('ns'));
    const apiVersion = 'admissionregistration.k8s.io/v1';
    const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['*'], resources: ['configmaps'] }];
    const matchConstraints = {
      resourceRules,
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
    };
    const validations = [{ expression: '!request.dryRun', message: 'no rehearsals' }];
    await stage.api.create({
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata: { name },
      spec: { matchConstraints, validations },
    });
    const spec = { policyName: name, validationActions: ['Deny'] };
    await stage.api.create({ apiVersion, kind: 'ValidatingAdmissionPolicyBinding', metadata: { name }, spec });
    const probe = configMap('probe', {}, { namespace: name });
    await eventually(() => expect(stage.api.create(probe, { dryRun: 'All' })).rejects.toThrow('no rehearsals'));
    return name;
  }
  const notes = async (app: TestApplication) => (await app.events('ApplyStarted')).map(({ data }: Json) => data.note);

  it.concurrent('is passed by the annotation on a resource, through a change and a prune', async () => {
    const app = await stage.application({
      manifests: [configMap('a', { v: '1' }, SKIP), configMap('b', {}, SKIP)],
      destination: await refusingNamespace(),
    });
    await app.synced();
    await app.push([configMap('a', { v: '2' }, SKIP)]);
    await app.synced();

    expect((await app.find(configMap('a'))).data).toEqual({ v: '2' });
    await app.gone(configMap('b'));
    expect(await notes(app)).toEqual(Array(3).fill('not checked by a dry-run'));
  });

  it.concurrent('is passed once a failed Application gets the annotation', async () => {
    const app = await stage.application({ manifests: [configMap('a')], destination: await refusingNamespace() });
    expect(await app.operation(1)).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('no rehearsals'),
    });

    await app.annotate(SKIP.annotations);

    expect(await app.operation(2)).toMatchObject({ phase: 'Succeeded' });
    expect((await app.synced()).conditions ?? []).toEqual([]);
  });
});
