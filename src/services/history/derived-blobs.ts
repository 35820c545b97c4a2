import type { Digest } from '../../domain/documents.js';
import { asEvents, type Event } from '../../domain/events/index.js';
import { isIndex, isPlan } from '../../domain/redaction.js';
import { applicationOf } from '../../domain/streams.js';
import { PAGE_SIZE } from '../../infra/log/read-events.js';
import type { Parts } from './reason-to-keep.js';

type WithImages = { images?: string[] }[];

/**
 * The plans and the results of syncs into which the image names of an index or a plan were copied. One whose images
 * the application still renders is left out: it gives nothing away, and later syncs may share it.
 */
export async function derivedBlobs(parts: Parts, digest: string, streams: string[]): Promise<string[]> {
  const { documents, applications } = parts;
  const source = await documents.find(digest);
  const images = isPlan(source) || isIndex(source) ? imagesIn(source) : [];
  if (images.length === 0) return [];

  const derived = new Set<string>();
  for (const stream of streams) {
    const id = applicationOf(stream);
    const render = id && applications.get(id)?.render;
    const current = imagesIn(render && (await documents.find(render.manifests)));
    const erased = new Set(images.filter((image) => !current.includes(image)));
    if (erased.size === 0) continue;
    for (const made of await madeFrom(parts, stream, digest)) {
      if (imagesIn(await documents.find(made)).some((image) => erased.has(image))) derived.add(made);
    }
  }
  return [...derived];
}

/** What the operations that used a blob went on to write. */
async function madeFrom({ store }: Parts, stream: string, digest: string): Promise<Set<string>> {
  const made = new Set<string>();
  const users = new Set<string>();
  for (let after = 0; ;) {
    const page = asEvents(await store.log.readStream(stream, { after, limit: PAGE_SIZE }));
    for (const event of page) {
      const named = stageOf(event);
      if (!named || !event.operation) continue;
      if (named === digest) users.add(event.operation);
      else if (users.has(event.operation) && event.type !== 'ManifestsRendered') made.add(named);
    }
    if (page.length < PAGE_SIZE) return made;
    after = page.at(-1)?.version ?? after;
  }
}

/** An operation goes from an index to a plan, and from that to its results. */
function stageOf({ type, data }: Event): Digest | undefined {
  if (type === 'OperationStarted') return data.render?.manifests;
  if (type === 'ManifestsRendered') return data.manifests;
  if (type === 'PlanCreated') return data.plan;
  return type === 'OperationSucceeded' || type === 'OperationFailed' ? data.results : undefined;
}

function imagesIn(value: unknown): string[] {
  const items = isPlan(value) ? value.tasks : isIndex(value) ? value.entries : ((value ?? []) as WithImages);
  return items.flatMap(({ images = [] }) => images);
}
