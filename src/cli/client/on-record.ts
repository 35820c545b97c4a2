import { applicationFilter, type ApplicationFlags } from './application-name.js';
import { Client } from './client.js';

/** An empty answer about a misspelt name would look like good news. */
export async function requireOnRecord(
  client: Client,
  name: string | undefined,
  flags: ApplicationFlags,
): Promise<void> {
  if (!name) return;
  const { items } = await client.call('listEvents', { query: { ...applicationFilter(name, flags), limit: 1 } });
  if (items.length === 0) throw new Error(`No application ${name} is on record, or you may not see it.`);
}
