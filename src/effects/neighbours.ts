import { type ApplicationState } from '../domain/application/state.js';
import { listAt, textAt } from '../domain/json.js';
import type { ManifestIndex } from '../domain/manifests.js';
import { createsNamespace } from '../domain/namespace-metadata.js';
import { judgeLeftover, type Removal } from '../domain/pruning.js';
import type { Leftover } from '../domain/records.js';
import { isNamespace, type KubeObject, refOf } from '../domain/resource.js';
import { qualifiedName } from '../domain/streams.js';
import type { Job } from './job.js';

/** `judgeLeftover`, with what it needs to know of the other applications. */
export async function judgeAmongNeighbours(
  job: Job,
  live: KubeObject,
  verb: Removal['verb'],
  rendered: ManifestIndex,
): Promise<Leftover | null> {
  const resource = refOf(live);
  const otherUsers = isNamespace(resource) ? await usersOf(job, resource.name) : [];
  return judgeLeftover(job.setup, live, { verb, rendered, otherUsers });
}

async function usersOf({ runtime, setup }: Job, namespace: string): Promise<string[]> {
  const { server } = setup.cluster;
  await runtime.applications.catchUp();
  const others = runtime.applications.all().filter(({ id }) => qualifiedName(id) !== qualifiedName(setup.id));
  const documents = runtime.documents.open();
  await documents.load(others.map(({ observed }) => observed?.application));

  const creates = ({ observed, context }: ApplicationState): boolean => {
    const spec = observed && documents.find(observed.application)?.spec;
    const options = listAt(spec, 'syncPolicy', 'syncOptions').filter((option) => typeof option === 'string');
    return (
      context?.cluster?.server === server &&
      textAt(spec, 'destination', 'namespace') === namespace &&
      createsNamespace(options)
    );
  };
  const holds = ({ clusters }: ApplicationState): boolean =>
    Object.values(clusters[server] ?? {}).some(
      ({ resource, owned }) => owned && (isNamespace(resource) ? resource.name : resource.namespace) === namespace,
    );
  return others.filter((other) => holds(other) || creates(other)).map(({ id }) => qualifiedName(id));
}
