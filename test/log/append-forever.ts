// A process for tests to kill. It prints the position of each append that was acknowledged.
import { event, Resources } from './fixtures.js';

const { log } = await new Resources().store({ dataDir: process.argv[2] });
for (;;) console.log((await log.append({ stream: 'system', events: [event('A')] }))[0].position);
