import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { runOrThrow } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';
import { canonicalJson, parseJson } from '../../src/lib/json.js';
import { readManifests } from '../../src/infra/sources/manifest-reader.js';

async function expectSameReading(members: string[]) {
  const spec = members.map((member, index) => `  case${index}: ${member.replaceAll('\n', '\n    ')}\n`).join('');
  const input = `apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: a\nspec:\n${spec}`;
  const args = ['label', '--local', '--kubeconfig=/dev/null', '--filename=-', '--output=json', 'read=yes'];
  const theirs: any = parseJson(await runOrThrow(toolPath('kubectl'), args, { input }));
  const [ours]: any[] = readManifests(Buffer.from(input), 'a.yaml');
  const readings = ({ spec }: any) => members.map((text, index) => `${text} is ${canonicalJson(spec[`case${index}`])}`);
  expect(readings(ours)).toEqual(readings(theirs));
}

it('reads awkward scalars, keys, tags and merges as kubectl does', async () => {
  await expectSameReading([
    ...'0440 0o14 0O14 089 0x1F 0X1f 0b101 -0b11 -0x10 +12 1_000 1__0 _1 1e3 1E+3 12e4567 1. .5 -.5 1.0 -0 -0.0 00'.split(
      ' ',
    ),
    ...'y N yes No on OFF True tRue ~ null NULL nULL = << 12:30 2024-01-02 2024-01-02T03:04:05Z 1.2.3 0x 1e'.split(' '),
    ...['9007199254740993', '9223372036854775807', '-9223372036854775808', '123456789012345678901234567890', ''],
    ...['!!str 12', '!!int "12"', '!!float 1', '!!bool "yes"', '!!binary aGk=', '!custom 12', '!custom', '!!null ""'],
    ...['!custom {a: 1}', '!custom [1]', '!!timestamp 2024-01-02', '{y: 1, 0x10: 2, 1.5: 3, "n": 4}', '{a: 1, a: 2}'],
    ...['&one {a: 1, b: 1}', '&two {b: 2, c: 2}', '{<<: *one, a: 3}', '{a: 3, <<: *one}', '{<<: [*one, *two]}'],
    ...[
      '{<<: *one, <<: *two}',
      '{"<<": 1}',
      '{!!merge <<: *one}',
      '|\n a\n\n b\n',
      '>-\n a\n b',
      '|+\n a\n',
      "'a\n b'",
    ],
    ...['"\\x41\\u00e9\\U0001F600\\e\\_"', 'a #b', 'a#b', '{a, b: }'],
  ]);
});

it('reads random words that look like numbers as kubectl does', async () => {
  const word = fc.string({ unit: fc.constantFrom(...'0001789_.eExXob+-f'), minLength: 2, maxLength: 6 });
  await expectSameReading(fc.sample(word, { seed: 8, numRuns: 5000 }).filter((text) => !/e\+?\d\d/i.test(text)));
});
