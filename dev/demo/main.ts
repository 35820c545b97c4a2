import { constants } from 'node:os';
import { Command } from 'commander';
import { ensureTools, MissingToolError } from '../tools.js';
import { invite } from './invitation.js';
import { offerSignIn } from './people.js';
import { type Playground, startDistributed, startEmbedded } from './playground.js';
import { Story } from './story.js';
import { heading, say, Terminal } from './terminal.js';

const { keep, distributed } = new Command('npm run demo --')
  .description('Shows synclog at work on a throwaway Kubernetes control plane.')
  .option('--keep', 'leave it running, and say what to try')
  .option('--distributed', 'on PostgreSQL, Kafka and two workers, of which one is killed')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts<{ keep?: true; distributed?: true }>();

// A plain exit, so that npm reports no crash. dev/reaper.js then ends the servers and removes their folders.
process.once('SIGINT', () => process.exit(keep ? 0 : 128 + constants.signals.SIGINT));

let playground: Playground | undefined;
try {
  ensureTools(['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl', 'git']);
  say(
    'Starting a throwaway Kubernetes control plane, a Git server with examples/,',
    distributed ? 'PostgreSQL, Kafka, and synclog with two workers.' : 'and synclog on its embedded database.',
    'There are no nodes: pods are marked ready, and run nothing.',
  );
  playground = await (distributed ? startDistributed() : startEmbedded());
  const terminal = new Terminal(playground);
  const failure = await new Story(playground, terminal).tell();
  if (keep) {
    await offerSignIn(playground);
    invite(terminal, playground.synclog, failure);
    await playground.synclog.exited();
    throw new Error('synclog has ended');
  }
  heading('That was the demo');
  say('To look around yourself, web page included: npm run demo -- --keep');
  process.exit(0);
} catch (error) {
  if (playground) console.error(`\nThe last output of synclog serve:\n${playground.synclog.output().slice(-2000)}`);
  console.error(error instanceof MissingToolError ? error.message : `The demo failed: ${(error as Error).message}`);
  process.exit(2);
}
