import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { HealthAssessor } from '../../src/infra/cluster/health/health.js';
import { parseSettings } from '../../src/domain/policy/settings.js';

const scriptsDir = mkdtempSync(join(tmpdir(), 'synclog-scripts-'));
for (const folder of ['_.cloud.example/_', 's3.cloud.example/Bucket', 'Service']) {
  mkdirSync(join(scriptsDir, folder), { recursive: true });
  writeFileSync(
    join(scriptsDir, folder, 'health.lua'),
    `return { status = 'Suspended', message = string.upper('${folder}') }`,
  );
}
const assessor = new HealthAssessor({ scriptsDir });
afterAll(async () => {
  await assessor.close();
  rmSync(scriptsDir, { recursive: true });
});

const object = (apiVersion: string, kind: string, rest = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'a' },
  ...rest,
});
const run = (script: string, rest = {}, openLibs = true) =>
  assessor.assess(
    object('example.com/v1', 'Widget', rest),
    parseSettings({
      'resource.customizations.health.example.com_Widget': script,
      'resource.customizations.useOpenLibs.example.com_Widget': String(openLibs),
    }),
  );
const evaluate = async (expression: string, rest = {}, openLibs = true) =>
  (await run(`return { status = 'Healthy', message = tostring(${expression}) }`, rest, openLibs))?.message;
const failure = (text: string) => ({ status: 'Unknown', scriptFailed: true, message: expect.stringContaining(text) });

describe('a script', () => {
  it('reads the object', async () => {
    const spec = { list: [{ a: 1 }, null, { a: 2.5 }], none: null, big: 9007199254740993n, huge: 1e300, on: false };
    const parts =
      '#obj.spec.list, obj.spec.list[2].a, type(obj.spec.none), obj.spec.big, obj.spec.huge, tostring(obj.spec.on)';
    expect(await evaluate(`table.concat({ ${parts} }, ' ')`, { spec })).toBe('2 2.5 nil 9007199254740993 1e+300 false');
  });

  it('gets any text as data, byte for byte', async () => {
    const unit = fc.constantFrom('"', '\\', '\n', '\r', '\0', '1', ']]', '--', 'é', '😀', '"..error()--');
    await fc.assert(
      fc.asyncProperty(fc.string({ unit, maxLength: 6 }), async (text) => {
        const bytes = await evaluate(`'=' .. table.concat({ next(obj.spec):byte(1, -1) }, ',')`, {
          spec: { [text]: text },
        });
        expect(bytes).toBe(`=${[...Buffer.from(text)].join(',')}`);
      }),
      { seed: 7, numRuns: 40 },
    );
  });

  it('takes a large, deeply nested object', async () => {
    let deep: unknown = 'x'.repeat(1_000_000);
    for (let level = 0; level < 40; level++) deep = { items: [...Array(45).fill(0), deep] };
    expect(await evaluate('#obj.spec.items', { spec: deep })).toBe('46');
  });

  it('finds what Lua 5.1 has', async () => {
    expect(
      await evaluate(
        `table.getn({ unpack({ 1, 2 }) }) .. ' ' .. tostring(4 / 2) .. ' ' .. require('os').date('!%Y', 0)`,
      ),
    ).toBe('2 2 1970');
  });

  it('turns the parts of a timestamp into a time', async () => {
    const time = (day: string) => `os.time({ year = '2026', month = '01', day = '${day}', hour = '08' })`;
    expect(await evaluate(`${time('09')} - ${time('08')}`)).toBe('86400');
  });

  it('has the string library only with useOpenLibs', async () => {
    expect([await evaluate('type(string)', {}, false), await evaluate('type(string)')]).toEqual(['nil', 'table']);
  });

  it('leaves nothing behind for the next object', async () => {
    const script = `count = (count or 0) + 1; table.mark = (table.mark or 0) + 1; return { status = 'Healthy', message = count + table.mark }`;
    expect([await run(script), await run(script)]).toEqual(Array(2).fill({ status: 'Healthy', message: '2' }));
  });

  it.each([
    ['return {}', null],
    ['print("nothing")', null],
    ['return { status = "Fine" }', { status: 'Unknown', message: 'The health script returned an invalid status' }],
    ['return "Healthy"', failure('must return a table, not a string')],
    ['\nreturn obj.status.phase', failure('health.lua:2: attempt to index')],
    ['if then', failure('health.lua:1:')],
    ['error({})', failure('The health script failed')],
  ])('gives the right result for %j', async (script, expected) => {
    expect(await run(script)).toEqual(expected);
  });

  it('never passes on its text about a Secret', async () => {
    const secret = object('v1', 'Secret', { data: { password: 'hunter2' } });
    const assess = (script: string) =>
      assessor.assess(secret, parseSettings({ 'resource.customizations.health.Secret': script }));
    expect(await assess('return { status = "Degraded", message = obj.data.password }')).toEqual({ status: 'Degraded' });
    expect(await assess('error(obj.data.password)')).toEqual({
      status: 'Unknown',
      message: 'The health script failed',
      scriptFailed: true,
    });
  });
});

describe('the sandbox', () => {
  it('offers no files, processes, environment or loaders, even with useOpenLibs', async () => {
    const names = 'io, os.execute, os.getenv, os.exit, os.remove, dofile, loadfile, load, package, debug, _G.io';
    expect(await evaluate(`next({ ${names} })`)).toBe('nil');
    expect(await run('require("io")')).toEqual(failure("module 'io' is not available"));
  });

  it.each([
    ['local s = ("x"):rep(2 ^ 27)', 'not enough memory'],
    ['local function f() return 1 + f() end f()', ''],
    ['local function f() return ("x"):gsub(".", f) end f()', 'stack'],
  ])('stops %j, and runs the next script', async (script, message) => {
    expect(await run(script)).toEqual(failure(message));
    expect(await evaluate('1 + 1')).toBe('2');
  });

  it('ends a runaway pattern match, and serves other scripts before its further objects', async () => {
    const runaway = 'string.find(("a"):rep(60), ("a?"):rep(60) .. ("a"):rep(60) .. "b")';
    const finished: string[] = [];
    const track = (name: string, script: string) => run(script).finally(() => finished.push(name));
    const [first] = await Promise.all([
      ...Array.from({ length: 3 }, () => track('runaway', runaway)),
      track('sound', 'return {}'),
    ]);
    expect(first).toEqual(failure('took longer than 1 s'));
    expect(finished.at(-1)).toBe('runaway');
  });
});

describe('a folder of scripts', () => {
  const message = async (apiVersion: string, kind: string, data = {}) =>
    (await assessor.assess(object(apiVersion, kind), parseSettings(data)))?.message;

  it('is searched by exact kind, then by wildcard, and comes before the built-in rules', async () => {
    expect(await message('s3.cloud.example/v1', 'Bucket')).toBe('S3.CLOUD.EXAMPLE/BUCKET');
    expect(await message('ec2.cloud.example/v1', 'Host')).toBe('_.CLOUD.EXAMPLE/_');
    expect(await message('v1', 'Service')).toBe('SERVICE');
  });

  it('comes after argocd-cm', async () => {
    expect(
      await message('v1', 'Service', {
        'resource.customizations.health.Service': 'return { status = "Healthy", message = "cm" }',
      }),
    ).toBe('cm');
  });

  it('must exist', () => {
    expect(() => new HealthAssessor({ scriptsDir: join(scriptsDir, 'missing') })).toThrow('missing');
  });
});
