import { threadId } from 'node:worker_threads';
import { serveCalls } from '../../../src/lib/worker-thread.js';

serveCalls((request: string) => {
  if (request === 'throw') throw new Error('refused');
  if (request === 'exit') process.exit(1);
  while (request === 'spin');
  return { request, threadId };
});
