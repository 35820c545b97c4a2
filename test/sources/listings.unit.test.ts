import { expect, it } from '@jest/globals';
import { remoteFor } from '../../src/infra/sources/credentials.js';
import { Listings } from '../../src/infra/sources/listings.js';
import { eventually } from '../support/wait.js';

const access = { repositories: [], credentialTemplates: [], knownHosts: '', certificates: {} };
const remote = remoteFor('https://example.com/shop', 'default', access);

function listingsByHand() {
  const listings = new Listings<string>();
  const running: { resolve(value: string): void; reject(error: Error): void }[] = [];
  const list = () => new Promise<string>((resolve, reject) => running.push({ resolve, reject }));
  return {
    running,
    get: (notBefore: number) => listings.get(remote, 'refs', notBefore, list),
    begun: (count: number) => eventually(() => expect(running).toHaveLength(count)),
  };
}

it('never answers with a listing that began too early, and gathers those who ask meanwhile', async () => {
  const { running, get, begun } = listingsByHand();
  const early = get(0);
  await begun(1);
  const late = [1, 2, 3].map((ms) => get(Date.now() + ms));
  running[0].resolve('old');
  await begun(2);
  running[1].resolve('new');
  expect(await Promise.all([early, ...late])).toEqual(['old', 'new', 'new', 'new']);
});

it('shares a failure too, until a newer listing is asked for', async () => {
  const { running, get, begun } = listingsByHand();
  const first = get(0);
  await begun(1);
  running[0].reject(new Error('down'));
  await expect(first).rejects.toThrow('down');
  await expect(get(0)).rejects.toThrow('down');
  expect(running).toHaveLength(1);
});

it('does not wait for a listing that hangs', async () => {
  const { running, get, begun } = listingsByHand();
  void get(0);
  await begun(1);
  const second = get(Date.now() + 1);
  await begun(2);
  running[1].resolve('recovered');
  expect(await second).toBe('recovered');
});
