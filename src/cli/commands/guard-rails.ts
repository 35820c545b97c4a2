import type { PauseState } from '../../contract/index.js';
import { addressOf } from '../client/application-name.js';
import { type Client, connect, RefusedError } from '../client/client.js';
import { selectedNames, type SelectionFlags } from '../client/selection.js';
import { isAgreed } from '../confirm.js';
import { listDeletions } from '../confirm-prune.js';
import { EXIT, type ExitCode } from '../exit.js';
import { count, dateTime, type Format, present, shortId } from '../output/format.js';
import { note, print } from '../output/terminal.js';

export type SelectingFlags = SelectionFlags & { output: Format };
export type PauseFlags = SelectingFlags & { reason?: string; for?: number; deletions?: true };
export type ApproveFlags = SelectingFlags & { reason?: string; yes?: true };

export function pause(given: string[], flags: PauseFlags): Promise<ExitCode> {
  const body = { reason: flags.reason ?? '', seconds: flags.for && Math.ceil(flags.for / 1000) };
  return changeEach(given, flags, (client, name) => client.call('pause', { ...addressOf(name, flags), body }));
}

export function resume(given: string[], flags: PauseFlags): Promise<ExitCode> {
  const body = { reason: flags.reason, deletions: flags.deletions };
  return changeEach(given, flags, (client, name) => client.call('resume', { ...addressOf(name, flags), body }));
}

/** In an incident, one refusal must not keep the others from being paused. */
async function changeEach(
  given: string[],
  flags: PauseFlags,
  change: (client: Client, name: string) => Promise<PauseState>,
): Promise<ExitCode> {
  const [client, { default: pLimit }] = await Promise.all([connect(flags), import('p-limit')]);
  const outcomes = await pLimit(16).map(await selectedNames(client, given, flags), (name) =>
    change(client, name).catch((error: unknown) => {
      if (!(error instanceof RefusedError)) throw error;
      return void note(`error: ${name}: ${error.message}`);
    }),
  );
  const states = outcomes.filter((state) => state !== undefined);
  await present(flags.output, states, () => {
    const describe = flags.deletions ? describeDeletions : describePause;
    for (const state of states) if (state.changed || given.length > 0) print(describe(state));
    if (given.length === 0 && !states.some(({ changed }) => changed))
      note(flags.deletions ? 'None had its deletions held.' : 'None was paused.');
  });
  return states.length === outcomes.length ? EXIT.fine : EXIT.trouble;
}

function describeDeletions({ application, changed }: PauseState): string {
  return `${application} ${changed ? 'may prune and delete again' : 'did not have its deletions held'}.`;
}

export function describePause({ application, pause: state, changed }: PauseState): string {
  if (!state) return `${application} ${changed ? 'is resumed' : 'was not paused'}.`;
  return `${application} is paused until ${state.until ? dateTime(state.until) : '`synclog app resume`'}.`;
}

export async function approve(name: string, flags: ApproveFlags): Promise<ExitCode> {
  const [client, address] = [await connect(flags), addressOf(name, flags)];
  const waiting = await client.call('listDeletions', address);
  const { operation, resources } = waiting;
  if (operation === null) throw new Error(`No deletion of ${name} waits for approval.`);
  listDeletions(`Operation ${shortId(operation)} waits to delete:`, resources);
  if (!(await isAgreed(flags))) {
    await present(flags.output, waiting, () => undefined);
    return EXIT.failed;
  }
  const body = { operation, resources, reason: flags.reason };
  await present(flags.output, await client.call('approveDeletions', { ...address, body }), (approved) =>
    print(`Approved ${count(approved.resources.length, 'deletion')}.`),
  );
  return EXIT.fine;
}
