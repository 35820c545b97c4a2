import { createHash } from 'node:crypto';
import type { Store } from '../src/infra/log/store.js';
import { configMap, deployment, type Steps, Story } from '../test/projections/story.js';

export const APPLICATIONS = 500;
export const NAMESPACES = 20;
export const START_MS = Date.parse('2025-01-01T00:00:00Z');
export const ROUND_MS = 6 * 86_400_000;

export const idOf = (index: number) => ({ namespace: `team-${index % NAMESPACES}`, name: `app-${index}` });
/** The even applications share one repository, and each of the others has its own. */
const repositoryOf = (index: number) => `https://git.example/${index % 2 === 0 ? 'shared' : index}`;
export const revisionOf = (index: number, round: number) =>
  createHash('sha1')
    .update(`${repositoryOf(index)} ${round}`)
    .digest('hex');
const specOf = (index: number) => ({
  source: { repoURL: repositoryOf(index), path: `app-${index}` },
  destination: { server: 'https://kubernetes.default.svc', namespace: `place-${index % 100}` },
});

/**
 * Every application is edited by hand, and syncs ten resources, once a round. One sync in twenty fails after a retry.
 * Gives the next round.
 */
export async function fill(store: Store, events: number, firstRound = 0): Promise<number> {
  let round = firstRound;
  for (; (await store.log.head()) < events; round++) {
    const stories = Array.from({ length: APPLICATIONS }, (_, index) => {
      const story = new Story(store, idOf(index), START_MS + round * ROUND_MS + (index * ROUND_MS) / APPLICATIONS);
      const maps = Array.from({ length: 9 }, (_, map) => configMap(`settings-${map}`));
      const web = deployment(`web-${index}`, `registry.example/shop/web-${index}:1.${round}`);
      const objects = [web, ...maps];
      const fails: Steps = { [`web-${index}`]: 'fail' };
      const changes: Steps = Object.fromEntries(objects.map(({ metadata }) => [metadata.name, 'change']));
      const attempts = (index + round) % 20 === 0 ? [fails, fails] : [changes];
      const actor = (index + round) % 7 === 0 ? `user-${index % 30}` : 'automated';
      const resource = { group: 'apps', kind: 'Deployment', namespace: 'shop', name: `web-${index}` };
      const status = { spec: specOf(index), revisions: [revisionOf(index, round)] };
      if (round === 0) story.appear(specOf(index));
      story.edit(resource, [{ field: 'spec.replicas', before: round, after: round + 1 }]);
      story.drift(resource, ['spec.replicas']);
      story.status('Healthy', { ...status, sync: 'OutOfSync' });
      story.sync({ revision: revisionOf(index, round), objects, attempts, actor, project: `project-${index % 25}` });
      story.status(attempts.length > 1 ? 'Degraded' : 'Healthy', {
        ...status,
        sync: attempts.length > 1 ? 'OutOfSync' : 'Synced',
      });
      return story;
    });
    await Promise.all(stories.map((story) => story.append()));
  }
  return round;
}
