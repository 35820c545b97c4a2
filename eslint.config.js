import eslint from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';
import { layers } from './dev/eslint-layers.js';

export default typescript.config(
  { ignores: ['dist', '.tools', 'coverage'] },
  eslint.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: 'error',
      'max-lines': ['error', { max: 500 }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
      'no-restricted-imports': [
        'error',
        { name: 'node:child_process', importNames: ['exec', 'execSync'], message: 'Never spawn through a shell.' },
      ],
    },
  },
  {
    files: ['src/**/*.ts', 'migrations/**/*.ts', 'web/src/**/*.{ts,tsx}'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-non-null-assertion': 'error',
    },
  },
  { files: ['src/**/*.ts'], plugins: { synclog: { rules: { layers } } }, rules: { 'synclog/layers': 'error' } },
  {
    files: ['src/domain/**/*.ts'],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex: '^(@nestjs/|@kubernetes/|typeorm|pg$|kafkajs|node:(?!crypto$|util$))',
              message: 'The domain does no I/O.',
            },
          ],
        },
      ],
      'no-restricted-syntax': [
        'error',
        {
          selector:
            "NewExpression[callee.name='Date'][arguments.length=0], MemberExpression[object.name='Date'][property.name='now'], MemberExpression[object.name='Math'][property.name='random']",
          message: 'Time and chance reach the domain only as input.',
        },
      ],
    },
  },
  { files: ['web/src/**'], languageOptions: { globals: globals.browser } },
  { files: ['test/**', 'bench/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
);
