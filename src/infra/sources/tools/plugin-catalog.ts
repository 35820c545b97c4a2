import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { parseYaml } from '../manifest-reader.js';
import { SourceError } from '../source-error.js';
import { decodeText } from '../yaml.js';

const words = z.array(z.string()).default([]);
const Command = z.object({ command: words, args: words });
export type Command = z.infer<typeof Command>;

const PluginFile = z.object({
  kind: z.literal('ConfigManagementPlugin'),
  metadata: z.object({ name: z.string().min(1) }),
  spec: z.object({
    version: z.union([z.string(), z.number()]).optional(),
    init: Command.optional(),
    generate: Command.extend({ command: z.array(z.string()).min(1) }),
    discover: z
      .object({ fileName: z.string().optional(), find: Command.extend({ glob: z.string().optional() }).optional() })
      .optional(),
    provideGitCreds: z.boolean().optional(),
  }),
});

export type Plugin = z.infer<typeof PluginFile>['spec'] & { name: string };

const REREAD_MS = 2000;

/** The plugins in the operator's folder: `NAME.yaml` or `NAME/plugin.yaml`. Changes need no restart. */
export class PluginCatalog {
  private latest?: { readAt: number; plugins: Promise<Plugin[]> };

  constructor(private readonly folder: string | undefined) {}

  /** One that cannot be read fails all: its applications would otherwise be rendered as plain directories. */
  list(fresh = false): Promise<Plugin[]> {
    if (this.folder === undefined) return Promise.resolve([]);
    if (fresh || !this.latest || Date.now() - this.latest.readAt > REREAD_MS) {
      this.latest = { readAt: Date.now(), plugins: readPlugins(this.folder) };
    }
    return this.latest.plugins;
  }
}

async function readPlugins(folder: string): Promise<Plugin[]> {
  const plugins: Plugin[] = [];
  try {
    // A mounted ConfigMap has a second copy of each file in hidden folders.
    for (const name of (await readdir(folder)).filter((each) => !each.startsWith('.')).sort()) {
      const isFolder = (await stat(join(folder, name))).isDirectory();
      const file = isFolder ? `${name}/plugin.yaml` : name;
      const isPlugin = isFolder ? (await readdir(join(folder, name))).includes('plugin.yaml') : /\.ya?ml$/.test(name);
      if (isPlugin) plugins.push(parsePlugin(await readFile(join(folder, file)), `plugin file ${file}`));
    }
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw code ? new SourceError(`the plugins folder cannot be read (${code})`) : error;
  }
  return plugins;
}

function parsePlugin(bytes: Buffer, file: string): Plugin {
  const { data, error } = PluginFile.safeParse(parseYaml(decodeText(bytes, file), file)[0]);
  if (!data) throw new SourceError(`${file}: ${error.issues[0]?.path.join('.') || 'its content'} is missing or wrong`);
  const { metadata, spec } = data;
  return { ...spec, name: spec.version ? `${metadata.name}-${spec.version}` : metadata.name };
}
