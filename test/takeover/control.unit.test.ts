import { expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { parseLabelSelector } from '../../src/domain/label-selector.js';
import { ARGO_CD_MANAGER, controlOf } from '../../src/roles/watcher/control.js';

const SKIP = 'argocd.argoproj.io/skip-reconcile';
const at = (minute: number) => `2026-01-05T10:${String(minute).padStart(2, '0')}:00Z`;
const JUDGEMENT = { 'f:status': { 'f:sync': { 'f:status': {} } } };
const wrote = (manager: string, minute: number, fieldsV1: Json = JUDGEMENT) => ({
  manager,
  time: at(minute),
  fieldsV1,
});
const argo = (minute: number) => wrote(ARGO_CD_MANAGER, minute);
const other = (minute: number) => wrote('synclog-elsewhere', minute);
const was = (control: string, rival?: Json) => ({
  control,
  rival: rival && { manager: rival.manager, time: rival.time },
});

interface Given {
  flag?: 'observe' | 'take-over' | 'selector';
  matches?: boolean;
  /** The minute at which skip-reconcile was set. */
  skipped?: number;
  skipValue?: string;
  writes?: Json[];
  syncStatus?: string;
  recorded?: Json;
  clusterIsSkipped?: boolean;
  isFirstLook?: boolean;
  started?: number;
  now?: number;
}

function verdictOf(given: Given) {
  const { flag, matches = true, skipped, writes = [], syncStatus = 'Synced', recorded, now = 10 } = given;
  const skipFields = { 'f:metadata': { 'f:annotations': { [`f:${SKIP}`]: {} } } };
  const metadata = {
    labels: { synclog: matches ? 'yes' : 'no' },
    annotations: { [SKIP]: given.skipValue ?? String(skipped !== undefined) },
    managedFields: skipped === undefined ? writes : [...writes, wrote('kubectl-annotate', skipped, skipFields)],
  };
  const selector = flag === 'selector' ? parseLabelSelector('synclog=yes') : undefined;
  return controlOf(
    { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata, status: { sync: { status: syncStatus } } },
    {
      observe: flag === 'observe',
      takeOver: flag === 'take-over',
      selector,
      statusManager: 'synclog',
      startedAtMs: Date.parse(at(given.started ?? now)),
    },
    {
      recorded,
      clusterIsSkipped: given.clusterIsSkipped ?? false,
      isFirstLook: given.isFirstLook ?? false,
      now: new Date(at(now)).toISOString(),
    },
  );
}

const driven = was('driven');
const contested = (rival: Json) => ({ recorded: was('contested', rival), writes: [rival] });
const terminating = { 'f:status': { 'f:operationState': { 'f:phase': {} } } };

it.each<[string, string, Given]>([
  ['begins driven', 'a new Application', {}],
  ['begins driven', 'one restored from a backup', { writes: [wrote('velero', 1)] }],
  ['begins driven', 'one whose spec alone Argo CD wrote', { writes: [wrote(ARGO_CD_MANAGER, 1, { 'f:spec': {} })] }],
  ['begins driven', 'one that skip-reconcile has left', { recorded: was('released', argo(1)), writes: [argo(1)] }],
  ['left alone', 'one whose status Argo CD wrote', { writes: [argo(1)] }],
  ['left alone', 'the same after observing it', { recorded: was('observed'), writes: [argo(1)] }],
  ['left alone', 'one that went back to Argo CD', { recorded: was('released', argo(1)), writes: [argo(9)] }],
  ['released', 'one with skip-reconcile', { skipped: 1 }],
  ['released', 'one that spells it as Go allows', { skipped: 1, skipValue: 'True' }],
  ['released', 'one of ours that gets skip-reconcile', { recorded: driven, skipped: 1 }],
  ['released', 'one whose cluster has skip-reconcile', { recorded: driven, clusterIsSkipped: true }],

  ['begins observed', 'any under --observe', { flag: 'observe', recorded: driven, skipped: 1 }],
  ['observed', 'one that Argo CD goes on writing', { flag: 'observe', recorded: was('observed'), writes: [argo(9)] }],

  ['begins driven', "Argo CD's under --take-over", { flag: 'take-over', writes: [argo(9)], skipped: 1 }],
  [
    'driven',
    'the same once the flag is gone',
    { recorded: was('driven', argo(9)), writes: [argo(9)], isFirstLook: true },
  ],
  ['begins driven', 'one that --selector matches', { flag: 'selector', writes: [argo(9)], skipped: 9 }],
  ['driven', 'the same on a skipped cluster', { flag: 'selector', recorded: driven, clusterIsSkipped: true }],
  ['left alone', 'one that it does not match', { flag: 'selector', matches: false }],
  ['left alone', 'one of ours that loses its label', { flag: 'selector', matches: false, recorded: driven }],

  ['driven', 'one whose status we wrote', { recorded: driven, writes: [wrote('synclog', 9)] }],
  ['driven', 'one whose status a person patched', { recorded: driven, writes: [wrote('kubectl-edit', 9)] }],
  ['driven', 'one whose sync was terminated', { recorded: driven, writes: [wrote('argocd-server', 9, terminating)] }],
  ['driven', "one with a generator's empty status", { recorded: driven, writes: [wrote('appset', 9)], syncStatus: '' }],
  ['contested', 'one of ours that Argo CD writes', { recorded: driven, writes: [argo(9)] }],
  ['contested', 'one that another synclog writes', { recorded: driven, writes: [other(9)] }],
  ['contested', 'one taken over too early', { flag: 'take-over', recorded: was('driven', argo(1)), writes: [argo(9)] }],

  ['contested', 'a rival that wrote lately', { ...contested(other(1)), writes: [other(9)] }],
  ['begins driven', 'a rival that has been silent for five minutes', contested(other(5))],
  ['contested', 'a silent Argo CD, without a flag', { ...contested(argo(1)), isFirstLook: true }],
  ['begins driven', 'a silent Argo CD, with one', { flag: 'selector', ...contested(argo(1)) }],
  [
    'begins driven',
    'a rival, after a start with a flag',
    { flag: 'take-over', ...contested(argo(9)), isFirstLook: true },
  ],
  [
    'contested',
    'a rival that wrote since the start, when its shard comes to this watcher',
    { flag: 'take-over', ...contested(argo(9)), isFirstLook: true, started: 8 },
  ],
  [
    'contested',
    "a rival's first write, during a shard's move",
    { flag: 'selector', recorded: driven, writes: [argo(9)], isFirstLook: true, started: 8 },
  ],
  ['begins driven', 'an Argo CD that was told to let go', { flag: 'selector', ...contested(argo(8)), skipped: 9 }],
  ['contested', 'one that wrote all the same', { flag: 'selector', ...contested(argo(9)), skipped: 8 }],
  ['contested', 'another rival, whom that does not tell', { flag: 'selector', ...contested(other(8)), skipped: 9 }],
])('says "%s" of %s', (expected, _subject, given) => {
  const { control, begins, leftAlone } = verdictOf(given);

  expect(leftAlone ? 'left alone' : begins ? `begins ${control}` : control).toBe(expected);
});

it("keeps a contest's record as it is while the rival goes on, and looks again after its latest write", () => {
  const verdict = verdictOf({ ...contested(other(1)), writes: [other(9)] });

  expect(verdict).toEqual({ ...was('contested', other(1)), recheckAt: new Date(at(14)).toISOString() });
});
