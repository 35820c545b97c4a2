import { describe, expect, it } from '@jest/globals';
import { asEvents, eventSchemas, type EventType, schemaVersion, stamp } from '../../src/domain/events/index.js';
import { upcastBlob, withFormat } from '../../src/domain/versions/blob-formats.js';
import { addedMembers, type Change, upcast, versionFor } from '../../src/domain/versions/change.js';
import { RELEASES } from './releases.js';
import { pathsOf, releasedSchemas, shapeOf } from './schemas.js';

describe.each(RELEASES)('an event schema of %s', (release) => {
  it.each(releasedSchemas(release))(
    '$type is as released, or has an entry in EVENT_CHANGES',
    ({ type, schema, shape }) => {
      expect(schemaVersion(type)).toBeGreaterThanOrEqual(schema);
      if (schemaVersion(type) === schema) expect(shapeOf(eventSchemas[type as EventType])).toEqual(shape);
    },
  );

  it.each(releasedSchemas(release))(
    '$type takes a later schema for each member that it has gained',
    ({ type, schema, shape }) => {
      const known = pathsOf(shape);
      const added = pathsOf(shapeOf(eventSchemas[type as EventType])).filter((path) => !known.includes(path));
      const schemaWith = (path: string) => {
        const data = path.split('.').reduceRight<any>((inner, key) => ({ [key]: inner }), true);
        return stamp({ type, data: { rules: 1, ...data } } as any, { time: '', actor: '' }).schema;
      };
      expect(added.filter((path) => schemaWith(path) <= schema)).toEqual([]);
    },
  );
});

const renamed: Change = { upcast: ({ words, ...rest }) => ({ lines: [words!], ...rest }) };

describe('versions', () => {
  const changes = [renamed, addedMembers('file.name')];

  it('writes a value under the oldest version that can hold it', () => {
    expect(versionFor([], {})).toBe(1);
    expect(versionFor([addedMembers('note')], { other: 1 })).toBe(1);
    expect(versionFor(changes, { lines: [], file: {} })).toBe(2);
    expect(versionFor(changes, { lines: [], file: { name: 'a' } })).toBe(3);
  });

  it('upcasts through the later changes only', () => {
    expect(upcast(changes, 1, { words: 'a' })).toEqual({ lines: ['a'] });
    expect(upcast(changes, 2, { lines: ['a'] })).toEqual({ lines: ['a'] });
  });

  it('refuses a newer schema, and passes over an unknown type at its first', () => {
    const event = (type: string, schema: number): any => ({ position: 7, type, schema, data: {} });

    expect(() => asEvents([event('LogCreated', 99)])).toThrow(/position 7 .* newer synclog: LogCreated has schema 99/);
    expect(() => asEvents([event('Unheard', 2)])).toThrow(/newer synclog/);
    expect(asEvents([event('Unheard', 1), event('constructor', 1)])).toHaveLength(2);
  });
});

describe('blob formats', () => {
  const kinds = { output: { member: 'tool', changes: [renamed] } };

  it('upcasts a blob without a format, and each item of a list', () => {
    expect(upcastBlob({ tool: 'helm', words: 'a' }, kinds)).toEqual({ tool: 'helm', lines: ['a'] });
    expect(upcastBlob([{ tool: 'helm', words: 'a' }], kinds)).toEqual([{ tool: 'helm', lines: ['a'] }]);
  });

  it('reads back what it writes', () => {
    const value = { tool: 'helm', lines: ['a'] };
    const stored: any = withFormat(value, kinds);

    expect(stored).toEqual({ ...value, 'synclog.dev/format': 2 });
    expect(upcastBlob(stored, kinds)).toEqual(value);
    expect(() => upcastBlob({ ...stored, 'synclog.dev/format': 3 }, kinds)).toThrow(/newer synclog/);
  });

  it('leaves a manifest alone, whatever members it has', () => {
    const manifest = { apiVersion: 'v1', tool: 'helm', 'synclog.dev/format': 9 };

    expect(upcastBlob(manifest, kinds)).toBe(manifest);
    expect(withFormat(manifest, kinds)).toBe(manifest);
  });
});
