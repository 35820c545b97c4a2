import { dirname, relative, resolve } from 'node:path';

/** Top first. A folder may import only from those after it, so there can be no cycle. docs/architecture.md says what each is for. */
const LAYERS = [
  'main.ts',
  'cli',
  'app',
  ...['api', 'watcher', 'worker', 'notifier', 'relay'].map((name) => `roles/${name}`),
  'services',
  ...['kinds.ts', 'keys', 'projections', 'notice', 'gap', 'set', 'application', 'runner', 'store'].map(
    (name) => `streams/${name}`,
  ),
  ...'notifications oidc sessions dex generators config transport log keys sources cluster cloud'
    .split(' ')
    .map((name) => `infra/${name}`),
  'contract',
  'domain',
  'lib',
];

const SOURCE = resolve(import.meta.dirname, '../src');

function rankOf(file) {
  const path = relative(SOURCE, file).replace(/\.js$/, '.ts');
  return path.startsWith('..')
    ? undefined
    : LAYERS.findIndex((layer) => path === layer || path.startsWith(`${layer}/`));
}

export const layers = {
  meta: { type: 'problem', schema: [] },
  create(context) {
    const own = rankOf(context.filename);
    const check = ({ source }) => {
      if (!source?.value?.startsWith('.')) return;
      const other = rankOf(resolve(dirname(context.filename), source.value));
      if (other >= 0 && other < own)
        context.report({
          node: source,
          message: `${LAYERS[own]} is below ${LAYERS[other]}, and may not import from it.`,
        });
    };
    return {
      Program: (node) =>
        own === -1 && context.report({ node, message: 'Give this folder its place in dev/eslint-layers.js.' }),
      'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration': check,
    };
  },
};
