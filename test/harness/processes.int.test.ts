import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { repositoryRoot } from '../../dev/paths.js';
import { Daemon, freePort, run, temporaryFolder } from '../../dev/processes.js';
import { eventually } from '../support/wait.js';

it('ends servers and removes their folders when their parent is killed', async () => {
  const port = await freePort();
  const server = `require('node:http').createServer((_, response) => response.end()).listen(${port}, '127.0.0.1')`;
  const parent = `
    import { Daemon, temporaryFolder } from './dev/processes.ts';
    const folder = temporaryFolder('orphan');
    const isReady = () => fetch('http://127.0.0.1:${port}');
    await new Daemon({ command: process.execPath, args: ['-e', process.argv[1]], logFile: folder + '/log', isReady }).start();
    process.stdout.write(folder, () => process.kill(process.pid, 'SIGKILL'));`;
  const args = ['--import=tsx', '--input-type=module', '-e', parent, server];

  const { code, stdout: folder } = await run(process.execPath, args, { cwd: repositoryRoot });

  expect({ code, folder }).toEqual({ code: null, folder: expect.stringContaining('synclog-orphan-') });
  await eventually(() => expect(fetch(`http://127.0.0.1:${port}`)).rejects.toThrow('fetch failed'));
  await eventually(() => expect(existsSync(folder)).toBe(false));
});

it('reports what a server printed when it ends before it is ready', async () => {
  const server = new Daemon({
    command: process.execPath,
    args: ['-e', 'console.error("no such flag"); process.exit(3)'],
    logFile: join(temporaryFolder('failing'), 'log'),
    isReady: () => false,
  });
  await expect(server.start()).rejects.toThrow(/exited with 3\nno such flag/);
});
