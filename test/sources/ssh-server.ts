import { spawnSync } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { Daemon, freePort, runOrThrow, temporaryFolder } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';

const isRoot = process.getuid?.() === 0;
const NOBODY = 65534;
const NSS_WRAPPER = { LD_PRELOAD: 'libnss_wrapper.so' };

/** As root, sshd needs a system account of its own. It runs as nobody instead, to whom nss_wrapper gives a shell. */
export const canRunSshd = !isRoot || spawnSync('true', { env: { ...process.env, ...NSS_WRAPPER } }).stderr.length === 0;

export async function keyPair() {
  const file = join(temporaryFolder('key'), 'key');
  await runOrThrow(toolPath('ssh-keygen'), ['-q', '-t', 'ed25519', '-N', '', '-f', file]);
  return { privateKey: readFileSync(file, 'utf8'), publicKey: readFileSync(`${file}.pub`, 'utf8') };
}

/** A real sshd on loopback that lets one key in. */
export async function startSshServer() {
  const [folder, port, host, client] = [temporaryFolder('sshd'), await freePort(), await keyPair(), await keyPair()];
  const user = isRoot ? 'git' : userInfo().username;
  const files = {
    host_key: host.privateKey,
    authorized_keys: client.publicKey,
    passwd: `git:*NP*:${NOBODY}:${NOBODY}::${folder}:/bin/sh\n`,
    group: `git:x:${NOBODY}:\n`,
    gitconfig: '[safe]\ndirectory = *\n',
    sshd_config: [
      `ListenAddress 127.0.0.1:${port}`,
      `HostKey ${folder}/host_key`,
      `AuthorizedKeysFile ${folder}/authorized_keys`,
      `SetEnv GIT_CONFIG_GLOBAL=${folder}/gitconfig "PATH=${process.env.PATH}"`,
      ...['StrictModes no', 'PidFile none', 'PasswordAuthentication no', 'KbdInteractiveAuthentication no'],
    ].join('\n'),
  };
  chmodSync(folder, 0o755);
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(folder, name), text, { mode: isRoot ? 0o644 : 0o600 });
  }
  const accounts = { NSS_WRAPPER_PASSWD: join(folder, 'passwd'), NSS_WRAPPER_GROUP: join(folder, 'group') };
  const daemon: Daemon = new Daemon({
    command: toolPath('sshd'),
    args: ['-D', '-e', '-f', join(folder, 'sshd_config')],
    cwd: folder,
    ...(isRoot && { uid: NOBODY, gid: NOBODY, env: { ...NSS_WRAPPER, ...accounts } }),
    logFile: join(folder, 'log'),
    isReady: () => daemon.output().includes('Server listening'),
  });
  await daemon.start();
  return {
    folder,
    url: `ssh://${user}@127.0.0.1:${port}${folder}`,
    hostPattern: `[127.0.0.1]:${port}`,
    hostKey: host.publicKey,
    privateKey: client.privateKey,
    stop: () => daemon.kill(),
  };
}
