import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { withoutQuotedInput } from '../../src/infra/sources/tools/tool-failure.js';

it('keeps the file, the line, the keys and what is wrong', () => {
  const output = "Error: chart/values.yaml:12:3: yaml: line 4: db.host: unknown anchor 's3cr3t' referenced";

  expect(withoutQuotedInput(output, ['chart/values.yaml', 'db', 'host'])).toBe(
    'Error: chart/values.yaml:12:3: yaml: line 4: db.host: unknown anchor … referenced',
  );
});

it('lets no password through, however it is quoted', () => {
  const forms = [
    (text: string) => `"${text}"`,
    (text: string) => `[key=${text} a]`,
    (text: string) => `value ${text},`,
    btoa,
  ];
  const passwords = fc.stringMatching(/^[!-~]{3,10}[0-9][A-Z]{2}[!-~]{0,10}$/);
  fc.assert(
    fc.property(passwords, fc.constantFrom(...forms), (password, quote) => {
      expect(withoutQuotedInput(`invalid literal ${quote(password)} found`, [])).toMatch(
        /^invalid literal (value )?…:? (a\] )?found$/,
      );
    }),
    { seed: 20260105 },
  );
});
