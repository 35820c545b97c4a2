import { describe, expect, it } from '@jest/globals';
import { healthScriptFor, ignoreRulesFor, isExcluded, parseSettings } from '../../src/domain/policy/settings.js';

const LOCAL = 'https://kubernetes.default.svc';
const deployment = { group: 'apps', kind: 'Deployment', namespace: 'shop', name: 'web' };

describe('parseSettings', () => {
  it('gives defaults when there is no argocd-cm, or only blank keys', () => {
    expect(parseSettings(undefined)).toMatchObject({
      tracking: { method: 'annotation', labelKey: 'app.kubernetes.io/instance' },
      impersonation: { enabled: false, enforced: true },
      problems: [],
      unsupportedKeys: [],
    });
    expect(parseSettings({ 'resource.exclusions': '# none\n', repositories: ' ' })).toStrictEqual(parseSettings({}));
  });

  it('reads the keys that it supports, as plain JSON', () => {
    const settings = parseSettings({
      'application.resourceTrackingMethod': 'annotation+label',
      'application.instanceLabelKey': 'argocd.argoproj.io/instance',
      installationID: 'blue',
      'timeout.reconciliation': '3m',
      'kustomize.buildOptions': '--enable-helm',
      'kustomize.path.v5.0.1': '/bin/kustomize5',
      'kustomize.buildOptions.v5.0.1': '--stack-trace',
    });
    expect(settings).toMatchObject({
      tracking: { method: 'annotation+label', labelKey: 'argocd.argoproj.io/instance', installationId: 'blue' },
      pollIntervalMs: 180_000,
      kustomize: {
        buildOptions: '--enable-helm',
        versions: { 'v5.0.1': { path: '/bin/kustomize5', buildOptions: '--stack-trace' } },
      },
      problems: [],
      unsupportedKeys: [],
    });
    expect(JSON.parse(JSON.stringify(settings))).toEqual(settings);
  });

  it.each([
    ['resource.exclusions', '- kinds: [hunter2', 'resource.exclusions is not valid YAML (line 2)'],
    ['resource.exclusions', '- kinds: hunter2', 'resource.exclusions[0].kinds must be a list'],
    ['resource.inclusions', '- kind: [hunter2]', 'resource.inclusions[0].kind is not a known field'],
    ['resource.exclusions', '- apiGroups: ["[hunter2"]', 'resource.exclusions[0].apiGroups[0] is not a valid glob'],
    [
      'application.sync.impersonation.enabled',
      'hunter2',
      'application.sync.impersonation.enabled must be true or false',
    ],
    [
      'application.resourceTrackingMethod',
      'hunter2',
      'application.resourceTrackingMethod must be one of: annotation, label, annotation+label',
    ],
    ['timeout.reconciliation', 'hunter2', 'timeout.reconciliation must be a duration such as 180s'],
    ['globalProjects', '- labelSelector: {}', 'globalProjects[0].projectName is required'],
    [
      'resource.customizations.ignoreDifferences.all',
      'hunter2',
      'resource.customizations.ignoreDifferences.all must be a map',
    ],
  ])('names a malformed %s without quoting it', (key, value, problem) => {
    expect(parseSettings({ [key]: value }).problems).toEqual([problem]);
  });

  it('reads which tools and which schemes of value files are allowed', () => {
    const schemes = (value: string) => parseSettings({ 'helm.valuesFileSchemes': value }).valuesFileSchemes;
    expect([schemes('HTTPS , http'), schemes('')]).toEqual([['https', 'http'], []]);
    expect(parseSettings({ 'helm.enable': 'false', 'kustomize.enable': 'true' }).disabledTools).toEqual(['helm']);
    expect(Object.keys(parseSettings({})).join()).not.toMatch(/disabledTools|valuesFileSchemes/);
  });

  it('lists unsupported and unknown keys, passes over irrelevant ones, and copies the values of neither', () => {
    const settings = parseSettings({
      repositories: '- password: hunter2',
      'resource.exclusion': 'hunter2',
      'resource.compareoptions': 'ignoreResourceStatusField: none',
      'helm.enable': 'true',
      'kustomize.enable': 'false',
      'helm.valuesFileSchemes': 'https, hunter2',
      'dex.config': 'clientSecret: hunter2',
      'resource.customizations.ignoreResourceUpdates.all': 'hunter2',
      'resource.customizations': 'a.io/B:\n  actions: hunter2',
    });
    expect(settings.unsupportedKeys).toEqual([
      'helm.valuesFileSchemes',
      'resource.compareoptions',
      'resource.exclusion',
    ]);
    expect(JSON.stringify(settings)).not.toContain('hunter2');
  });
});

describe('isExcluded', () => {
  it('always excludes events and leases', () => {
    const kinds = [
      { group: '', kind: 'Event' },
      { group: 'coordination.k8s.io', kind: 'Lease' },
      { group: 'a.io', kind: 'Event' },
    ];
    expect(kinds.map((kind) => isExcluded(parseSettings({}), kind, LOCAL))).toEqual([true, true, false]);
  });

  it('lets an exclusion win, and applies inclusions only to the clusters that they name', () => {
    const settings = parseSettings({
      'resource.inclusions': '- apiGroups: [apps]\n  clusters: ["https://prod*"]',
      'resource.exclusions': '- apiGroups: ["*"]\n  kinds: [DaemonSet]',
    });
    expect(isExcluded(settings, deployment, 'https://prod-1')).toBe(false);
    expect(isExcluded(settings, { group: 'apps', kind: 'DaemonSet' }, 'https://prod-1')).toBe(true);
    expect(isExcluded(settings, { group: '', kind: 'Secret' }, 'https://prod-1')).toBe(true);
    expect(isExcluded(settings, { group: '', kind: 'Secret' }, LOCAL)).toBe(false);
  });
});

describe('ignoreRulesFor', () => {
  it("adds the global rules, in both forms, to the application's", () => {
    const settings = parseSettings({
      'resource.customizations.ignoreDifferences.all': 'managedFieldsManagers: [scaler]',
      'resource.customizations.ignoreDifferences.apps_Deployment': 'jsonPointers: [/a, /b]',
      'resource.customizations': 'apps/*:\n  ignoreDifferences: |\n    jqPathExpressions: [.c]',
    });
    expect(ignoreRulesFor(settings, [{ group: '*', kind: 'Deploy*', jsonPointers: ['/a'] }], deployment)).toEqual({
      jsonPointers: ['/a', '/b'],
      jqPathExpressions: ['.c'],
      managedFieldsManagers: ['scaler'],
    });
    expect(ignoreRulesFor(settings, [], { ...deployment, group: '', kind: 'Service' })?.managedFieldsManagers).toEqual([
      'scaler',
    ]);
  });

  it.each([{}, { group: 'apps', name: 'w*' }, { group: 'apps', namespace: 'other' }])(
    'does not select by %j',
    (selector) => {
      expect(
        ignoreRulesFor(parseSettings({}), [{ kind: 'Deployment', jsonPointers: ['/a'], ...selector }], deployment),
      ).toBeNull();
    },
  );
});

it('takes the exact health script before the longest wildcard, and a split key before the single one', () => {
  const settings = parseSettings({
    'resource.customizations': JSON.stringify({
      '*/*': { 'health.lua': 'any' },
      '*.aws.io/*': { 'health.lua': 'aws', 'health.lua.useOpenLibs': true },
      's3.aws.io/Bucket': { 'health.lua': 'old' },
    }),
    'resource.customizations.health.s3.aws.io_Bucket': 'bucket',
    'resource.customizations.health.ConfigMap': 'core',
    'resource.customizations.useOpenLibs.ConfigMap': 'true',
  });
  expect(healthScriptFor(settings, { group: 's3.aws.io', kind: 'Bucket' })).toEqual({
    source: 'bucket',
    openLibs: false,
  });
  expect(healthScriptFor(settings, { group: 'ec2.aws.io', kind: 'Host' })).toEqual({ source: 'aws', openLibs: true });
  expect(healthScriptFor(settings, { group: '', kind: 'ConfigMap' })).toEqual({ source: 'core', openLibs: true });
  expect(healthScriptFor(settings, { group: '', kind: 'Secret' })).toBeNull();
});
