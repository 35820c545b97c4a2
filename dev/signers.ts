import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type FileChanges, gitEnvironment, type GitRepository } from './git-repository.js';
import { temporaryFolder } from './processes.js';
import { toolPath } from './tools.js';

/** A GnuPG of its own, which makes keys that sign commits and tags. */
export function startSigners() {
  const home = temporaryFolder('gpg');
  const env = { ...gitEnvironment(), GNUPGHOME: home };
  const run = (command: string, args: string[], cwd?: string) =>
    execFileSync(command, args, { env, cwd, encoding: 'utf8', stdio: 'pipe' });
  const gpg = (...args: string[]) => run(toolPath('gpg'), ['--batch', '--passphrase', '', ...args]);
  const stop = () => void run(join(dirname(toolPath('gpg')), 'gpgconf'), ['--kill', 'gpg-agent']);

  const signer = (name: string, { subkey = false } = {}) => {
    const made = gpg('--status-fd=1', '--quick-generate-key', `${name}@example.com`, 'ed25519', 'sign', 'never');
    const fingerprint = /KEY_CREATED \w (\w+)/.exec(made)![1]!;
    if (subkey) gpg('--quick-add-key', fingerprint, 'ed25519', 'sign');
    const settings = ['-c', `gpg.program=${toolPath('gpg')}`, '-c', `user.signingKey=${fingerprint}`];
    const git = ({ dir }: GitRepository, ...args: string[]) => run(toolPath('git'), [...settings, ...args], dir);
    return {
      fingerprint,
      id: fingerprint.slice(-16),
      publicKey: () => gpg('--armor', '--export', fingerprint),
      git,
      commit(repository: GitRepository, files: FileChanges, message?: string) {
        repository.commit(files, message);
        git(repository, 'commit', '--amend', '--allow-empty', '--no-edit', '--gpg-sign');
        return repository.git('rev-parse', 'HEAD');
      },
      revoke() {
        const certificate = join(home, 'openpgp-revocs.d', `${fingerprint}.rev`);
        writeFileSync(certificate, readFileSync(certificate, 'utf8').replace(':-----BEGIN', '-----BEGIN'));
        gpg('--import', certificate);
      },
    };
  };
  return { signer, stop };
}
