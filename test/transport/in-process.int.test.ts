import { afterAll, expect, it } from '@jest/globals';
import { inProcessTransport } from '../../src/infra/transport/in-process.js';
import { event, logger, newStream, Resources } from '../log/fixtures.js';
import { freshDatabase } from '../support/servers.js';
import { eventually } from '../support/wait.js';
import { subscribe } from './fixtures.js';

const resources = new Resources();
afterAll(() => resources.close());

it('gives every stream and each new event to one worker, and to the next when it stops', async () => {
  const url = await freshDatabase();
  const [one, two] = [await resources.store({ url }), await resources.store({ url })];
  const stream = newStream();
  await one.log.append({ stream, events: [event('Old')] });
  const first = resources.running(subscribe(inProcessTransport(one, logger)));
  await eventually(() => first.owns(stream));
  const second = resources.running(subscribe(inProcessTransport(two, logger)));

  await two.log.append({ stream, events: [event('New')] });
  await eventually(() => expect(first.events.map(({ type }) => type)).toEqual(['New']));
  expect([second.owns(stream), second.events]).toEqual([false, []]);

  await first.stop();
  await eventually(() => second.owns(stream));
  expect([first.owns(stream), first.changes(), second.changes()]).toEqual([false, 2, 1]);
});
