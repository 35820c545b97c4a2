import { LRUCache } from 'lru-cache';
import { atMost } from '../../../lib/at-most.js';
import { fingerprint } from '../../../lib/json.js';
import { ProgramFailure } from '../program.js';
import { SourceError } from '../source-error.js';
import { FileSet } from '../tree/file-set.js';
import { findPaths } from '../tree/paths.js';
import type { SourceContext } from './plan.js';
import type { Command, Plugin, PluginCatalog } from './plugin-catalog.js';
import { PLUGIN_MOUNT, pluginCall } from './plugin.js';

/** Finds the plugin for a source: the one that it names, or else the first whose `discover` rule fits its folder. */
export class PluginDiscovery {
  private readonly answers = new LRUCache<string, boolean>(atMost(20_000));

  constructor(private readonly catalog: PluginCatalog) {}

  async find(context: SourceContext): Promise<Plugin | undefined> {
    const plugins = await this.catalog.list(context.request.hard);
    const name = context.source.plugin?.name;
    if (!name) {
      for (const plugin of plugins) if (await this.fits(context, plugin)) return plugin;
      return undefined;
    }
    const plugin = plugins.find((each) => each.name === name);
    if (!plugin) throw new SourceError(`no plugin is named ${name}`);
    if ((await this.fits(context, plugin)) === false) {
      throw new SourceError(`the discovery rule of plugin ${name} does not fit ${context.folder.path || '.'}`);
    }
    return plugin;
  }

  /** Undefined for a plugin that has no rule. */
  private async fits(context: SourceContext, { name, discover }: Plugin): Promise<boolean | undefined> {
    const pattern = discover?.fileName || discover?.find?.glob;
    if (pattern) {
      const subject = `the discovery rule of plugin ${name}`;
      return (await findPaths(context.root, context.folder.path, pattern, subject)).length > 0;
    }
    return discover?.find?.command.length ? this.ask(context, name, discover.find) : undefined;
  }

  /** The command sees only the application's folder, so that its answer holds until that folder changes. */
  private async ask(context: SourceContext, name: string, command: Command): Promise<boolean> {
    const { root, folder, source, request, runner } = context;
    const files = new FileSet();
    await files.include(PLUGIN_MOUNT, root, folder.path);
    const key = fingerprint([command, files.digest(), source, request.application]);
    const known = request.hard ? undefined : this.answers.get(key);
    if (known !== undefined) return known;
    const call = pluginCall(context, `the discovery command of plugin ${name}`, command);
    const fits = await runner.limitFailures
      .unlessKnown(key, request, () => runner.withFiles(context.remote, files, (run) => run(call)))
      .then(
        (output) => output.toString().trim() !== '',
        (error: unknown) => {
          // Commands such as `grep` say no by their exit status.
          if (error instanceof ProgramFailure) return false;
          throw error;
        },
      );
    this.answers.set(key, fits);
    return fits;
  }
}
