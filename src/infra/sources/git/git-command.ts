import { type Remote } from '../credentials.js';
import { LIMITS } from '../limits.js';
import { networkVariables } from '../network-variables.js';
import { inheritedVariables, type Invocation, ProgramFailure, runProgram } from '../program.js';
import { SourceError } from '../source-error.js';
import { withGitAccess } from './git-access.js';

const CAUSES: [message: RegExp, cause: string][] = [
  [/Host key verification failed/, 'its SSH host key is not the one in argocd-ssh-known-hosts-cm'],
  [/ssh: (?:command )?not found|cannot run ssh/, 'the program ssh is not installed, or not on PATH'],
  [/returned error: 40[13]|Authentication failed|could not read (?:Username|Password)/, 'authentication failed'],
  [/Permission denied \(/, 'authentication failed'],
  [/certificate|SSL|TLS|gnutls/, 'the TLS connection failed; check the certificates'],
  [/repository .*not found|Repository not found|not appear to be a git repo/, 'the repository was not found'],
  [
    /resolve (?:host|proxy)|(?:Failed|unable) to connect|Connection (?:refused|timed out)/,
    'the server cannot be reached',
  ],
  [/returned error: (?:5\d\d|429)/, 'the server answered with an error'],
];

/** Git reached the server, or may have, and failed for a reason that asking in another way might avoid. */
export class GitRefusal extends SourceError {}

/** Git sees none of the operator's configuration, `.netrc` or SSH agent: those are not every project's to use. */
export function gitEnvironment(): Record<string, string> {
  return {
    ...inheritedVariables(['PATH', 'GIT_EXEC_PATH']),
    HOME: '/nonexistent',
    LC_ALL: 'C',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_TERMINAL_PROMPT: '0',
  };
}

export function runLocalGit(args: string[], signal: AbortSignal, input?: Invocation['input']): Promise<Buffer> {
  return runProgram({
    command: 'git',
    args,
    title: `git ${args[0]}`,
    env: gitEnvironment(),
    cwd: '/',
    input,
    timeoutMs: LIMITS.listingTimeoutMs,
    maxOutputBytes: LIMITS.refListingBytes,
    signal,
  });
}

export interface RemoteCall {
  title: string;
  args: (url: string) => string[];
  config: Record<string, string>;
  gitDir?: string;
  input?: Uint8Array;
  timeoutMs: number;
  signal: AbortSignal;
}

export async function runRemoteGit(remote: Remote, call: RemoteCall): Promise<Buffer> {
  try {
    return await withGitAccess(remote, call.config, ({ env, replacements }) =>
      runProgram({
        command: 'git',
        args: call.args(remote.url),
        title: call.title,
        env: {
          ...gitEnvironment(),
          ...networkVariables(),
          ...env,
          GIT_ALLOW_PROTOCOL: remote.scheme === 'http' ? 'http:https' : remote.scheme,
          GIT_DIR: call.gitDir ?? '/nonexistent',
        },
        cwd: '/',
        input: call.input,
        timeoutMs: call.timeoutMs,
        maxOutputBytes: LIMITS.refListingBytes,
        signal: call.signal,
        replacements: [...replacements, [call.gitDir ?? '', '<cache>']],
      }),
    );
  } catch (error) {
    throw error instanceof ProgramFailure ? explain(error, remote) : error;
  }
}

function explain({ message, output = '' }: ProgramFailure, remote: Remote): SourceError {
  const words = output.replaceAll(remote.url, '');
  const cause = CAUSES.find(([pattern]) => pattern.test(words))?.[1];
  return cause ? new SourceError(`${message}: ${cause}`, output) : new GitRefusal(message, output);
}
