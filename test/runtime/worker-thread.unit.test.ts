import { afterAll, expect, it } from '@jest/globals';
import { ThreadCallError, ThreadTimeoutError, WorkerThread } from '../../src/lib/worker-thread.js';

const entry = new URL('./threads/echo.worker.js', import.meta.url);
const thread = new WorkerThread<string, { request: string; threadId: number }>(entry, { timeoutMs: 1000 });
afterAll(() => thread.close());

it('answers concurrent calls on one thread, which outlives an error', async () => {
  const [a, failure, b] = await Promise.all([
    thread.call('a'),
    thread.call('throw').catch((error) => error),
    thread.call('b'),
  ]);
  expect([a.request, b.request, b.threadId]).toEqual(['a', 'b', a.threadId]);
  expect(failure).toBeInstanceOf(ThreadCallError);
});

it('fails only the call that hangs or ends its thread', async () => {
  await Promise.all([
    expect(thread.call('spin')).rejects.toBeInstanceOf(ThreadTimeoutError),
    expect(thread.call('exit')).rejects.toThrow('ended before it answered'),
    expect(thread.call('next')).resolves.toMatchObject({ request: 'next' }),
  ]);
});

it('rejects calls when its entry file is missing, and once it is closed', async () => {
  const broken = new WorkerThread(new URL('./threads/missing.js', import.meta.url), { timeoutMs: 1000 });
  await expect(broken.call('a')).rejects.toMatchObject({ code: 'ERR_MODULE_NOT_FOUND' });
  await broken.close();
  await expect(broken.call('a')).rejects.toThrow('closed');
});
