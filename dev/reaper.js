// Outlives the process that started it, and cleans up after it. Its input closes however that process ends,
// which covers what no exit handler does: SIGKILL, and jest's sandbox.
import { rmSync } from 'node:fs';
import { createInterface } from 'node:readline';

const signalByGroup = new Map();
const folders = [];

for await (const line of createInterface({ input: process.stdin })) {
  const { started, signal, ended, folder } = JSON.parse(line);
  if (started) signalByGroup.set(started, signal);
  if (ended) signalByGroup.delete(ended);
  if (folder) folders.push(folder);
}

for (const [group, signal] of signalByGroup) {
  try {
    process.kill(-group, signal);
    process.kill(-group, 'SIGCONT');
  } catch (error) {
    if (error.code !== 'ESRCH') console.error(error);
  }
}
for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
