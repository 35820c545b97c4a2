import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { eventSchemas } from '../../src/domain/events/index.js';

it('documents every event type as its schema describes it', () => {
  const page = readFileSync(new URL('../../docs/events.md', import.meta.url), 'utf8');
  const documented = [...page.matchAll(/^\| `([A-Z]\w+)` +\| (.*?) +\|$/gm)].map(([, type, meaning]) => [
    type,
    meaning,
  ]);

  expect(documented).toEqual(Object.entries(eventSchemas).map(([type, { description }]) => [type, description]));
});
