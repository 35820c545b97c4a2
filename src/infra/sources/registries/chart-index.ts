import { isObject, type Json, listAt, valueAt } from '../../../lib/json.js';
import { type ManifestFile, parseYaml } from '../manifest-reader.js';
import { SourceError } from '../source-error.js';
import { decodeText } from '../yaml.js';

export interface ChartRelease {
  chart: string;
  version: string;
  url: string;
}

/** What we need of a chart repository's `index.yaml`, which is a small part of it. */
export function readChartIndex(files: ManifestFile[]): ChartRelease[] {
  return files.flatMap(({ name, bytes }) => {
    const entries = valueAt(parseYaml(decodeText(bytes, name), name)[0], 'entries');
    if (!isObject(entries)) throw new SourceError(`${name}: not the index of a chart repository`);
    return Object.keys(entries).flatMap((chart) => listAt(entries, chart).flatMap((entry) => release(chart, entry)));
  });
}

function release(chart: string, entry: Json): ChartRelease[] {
  const version = versionText(valueAt(entry, 'version'));
  const [url] = listAt(entry, 'urls');
  return version && typeof url === 'string' ? [{ chart, version, url }] : [];
}

/** People leave versions such as `2` unquoted, and Helm takes them. */
export function versionText(value: Json | undefined): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}
