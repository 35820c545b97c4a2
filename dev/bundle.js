// Bundles the program with the parts of its dependencies that it uses, so that an installation needs no node_modules.
import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { transform } from '@swc/core';
import { build } from 'rolldown';
import { licenceList } from './licences.js';

/** What runs by itself: the program, its threads and its child processes. */
const ENTRY = /^main\.ts$|(\.worker|-process)\.ts$/;

/** Files that a package reads from beside its code, and where it looks for them once that code is in the bundle. */
const ASSETS = {
  '@electric-sql/pglite/dist/initdb.wasm': 'initdb.wasm',
  '@electric-sql/pglite/dist/pglite.data': 'pglite.data',
  '@electric-sql/pglite/dist/pglite.wasm': 'pglite.wasm',
  'jq-wasm/dist/build/jq.wasm': 'build/jq.wasm',
  'wasmoon/dist/glue.wasm': 'glue.wasm',
};

const isOurs = (id) => !id.includes('/node_modules/');

/** Compiles with swc, as the tests do, and refuses what would work from the sources but not from the bundle. */
function ownSources(entries) {
  return {
    name: 'own-sources',
    transform: {
      filter: { id: /\.ts$/ },
      async handler(source, id) {
        // The bundler follows only a `require` that the module has not declared.
        const code = source.replace('const require = createRequire(import.meta.url);', '');
        if (code.includes('createRequire(')) this.error(`${id}: an installation has no node_modules to require from`);
        for (const [, path] of code.matchAll(/^(?! *\/?\*).*new URL\('([^']+)', import\.meta\.url\)/gm)) {
          if (entries.some((name) => path === `./${name}.js`)) continue;
          this.error(`${id}: ${path} is not in the bundle. Name it *.worker.ts or *-process.ts, or use packageFile`);
        }
        return { code: (await transform(code, { filename: id })).code, moduleType: 'js' };
      },
    },
  };
}

/** V8 keeps each file's text in memory, and takes two bytes for every character if one of them needs that. */
function toAscii(code) {
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return code.replace(/\\[\0-\x7f]|\\?([^\0-\x7f])/g, (whole, character) => (character ? escape(character) : whole));
}

/** Writes every file into the one folder, so that an entry is beside whichever code starts it. */
export async function bundle(folder) {
  const files = readdirSync('src', { recursive: true }).filter((file) => ENTRY.test(file));
  const input = Object.fromEntries(files.map((file) => [basename(file, '.ts'), join('src', file)]));
  if (Object.keys(input).length < files.length) throw new Error(`Two of these have one name: ${files.join(', ')}`);

  const { output } = await build({
    input,
    platform: 'node',
    tsconfig: false,
    resolve: { extensionAlias: { '.js': ['.js', '.ts'] } },
    transform: { define: { __dirname: 'import.meta.dirname', __filename: 'import.meta.filename' } },
    plugins: [ownSources(Object.keys(input))],
    onLog(level, log, report) {
      // Packages try optional ones, such as TypeORM's other drivers.
      if (log.id && !isOurs(log.id)) return;
      report(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log);
    },
    write: false,
    output: { format: 'esm', keepNames: true, comments: false },
  });

  mkdirSync(folder, { recursive: true });
  for (const { fileName, code } of output) writeFileSync(join(folder, fileName), toAscii(code));
  for (const [source, name] of Object.entries(ASSETS)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    copyFileSync(join('node_modules', source), join(folder, name));
  }
  writeFileSync(join(folder, 'LICENSES.txt'), licenceList(output.flatMap(({ moduleIds }) => moduleIds)));
}
