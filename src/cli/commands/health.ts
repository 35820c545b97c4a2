import { HealthAssessor } from '../../infra/cluster/health/health.js';
import type { Health } from '../../domain/events/values.js';
import { isObject, type Json, listAt, textAt, valueAt } from '../../lib/json.js';
import { parseSettings } from '../../domain/policy/parse-settings.js';
import type { Settings } from '../../domain/policy/settings.js';
import { formatRef, type KubeObject, refOf, type ResourceRef } from '../../domain/resource.js';
import { YamlReader } from '../../infra/sources/yaml.js';
import { type ExitCode, exitCodeOf } from '../exit.js';
import { readTextFile } from '../files.js';
import { type Format, present } from '../output/format.js';
import { printTable } from '../output/table.js';
import { note } from '../output/terminal.js';

export interface HealthFlags {
  output: Format;
  healthScripts?: string;
  argocdCm?: string;
}

type Assessed = { resource: ResourceRef } & (Health | { status: null; message?: undefined });

export async function health(file: string, flags: HealthFlags): Promise<ExitCode> {
  const objects = readObjects(file);
  const settings = readSettings(flags.argocdCm);
  const assessor = new HealthAssessor({ scriptsDir: flags.healthScripts || undefined });
  const results: Assessed[] = [];
  try {
    for (const object of objects) {
      results.push({ resource: refOf(object), ...((await assessor.assess(object, settings)) ?? { status: null }) });
    }
  } finally {
    await assessor.close();
  }
  await present(flags.output, results.length === 1 ? results[0] : results, () =>
    printTable(results, {
      RESOURCE: ({ resource }) => formatRef(resource),
      HEALTH: ({ status }) => status ?? '(none for this kind)',
      MESSAGE: ({ message }) => message,
    }),
  );
  return exitCodeOf(!results.some((result) => 'scriptFailed' in result));
}

/** A `List`, as `kubectl get -o yaml` prints it, counts as its items. */
function readObjects(file: string): KubeObject[] {
  const objects = new YamlReader().read(readTextFile(file), file).flatMap(({ value, line }) => {
    const items: Json[] = textAt(value, 'kind') === 'List' ? listAt(value, 'items') : [value];
    return items.map((item) => {
      if (!isObject(item) || !textAt(item, 'apiVersion') || !textAt(item, 'kind')) {
        throw new Error(`${file}:${line}: this is not a Kubernetes object, with apiVersion and kind.`);
      }
      return { ...item, metadata: isObject(item.metadata) ? item.metadata : {} } as KubeObject;
    });
  });
  if (objects.length === 0) throw new Error(`${file} holds no object.`);
  return objects;
}

function readSettings(file: string | undefined): Settings {
  if (file === undefined) return parseSettings(undefined);
  const maps = readObjects(file).filter(({ kind }) => kind === 'ConfigMap');
  const map = maps.length === 1 ? maps[0] : maps.find(({ metadata }) => metadata.name === 'argocd-cm');
  if (!map) throw new Error(`${file} holds no ConfigMap argocd-cm.`);
  const data = valueAt(map, 'data');
  const entries = Object.entries(isObject(data) ? data : {});
  const [malformed] = entries.find(([, value]) => typeof value !== 'string') ?? [];
  if (malformed) throw new Error(`${file}: data.${malformed} must be a string.`);
  const settings = parseSettings(Object.fromEntries(entries) as Record<string, string>);
  for (const problem of settings.problems) note(`${file}: ${problem}`);
  return settings;
}
