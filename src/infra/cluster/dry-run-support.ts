import { listAt, textAt, valueAt } from '../../lib/json.js';
import { type KubeClient, succeeded } from './client.js';
import type { ApiResource } from './discovery.js';
import { classify, RequestFailedError } from './failures.js';

/**
 * Which kinds may be sent a dry-run. An aggregated API with storage of its own has to heed `dryRun` by itself, some do
 * not, and only a real write would tell. Kubernetes' own storage always heeds it, and shows in `storageVersionHash`.
 */
export class DryRunSupport {
  /** Discovery makes new objects whenever the APIs change, so an answer lasts as long as it holds. */
  private readonly answers = new WeakMap<ApiResource, Promise<boolean>>();

  constructor(private readonly client: KubeClient) {}

  async covers(api: ApiResource): Promise<boolean> {
    if (!api.group.includes('.')) return true;
    const answer = this.answers.get(api) ?? this.ask(api);
    this.answers.set(api, answer);
    try {
      return await answer;
    } catch (error) {
      this.answers.delete(api);
      throw error;
    }
  }

  private async ask({ group, version, plural }: ApiResource): Promise<boolean> {
    const listing = await this.client.request({ method: 'GET', path: `/apis/${group}/${version}` });
    const listed = listAt(listing.body, 'resources').find((each) => textAt(each, 'name') === plural);
    if (textAt(listed, 'storageVersionHash')) return true;

    const path = `/apis/apiregistration.k8s.io/v1/apiservices/${version}.${group}`;
    const service = await this.client.request({ method: 'GET', path });
    if (succeeded(service)) return !valueAt(service.body, 'spec', 'service');
    if (service.status === 404) return true;
    if (service.status === 403 && listed) return false;
    throw new RequestFailedError(`discovery of ${group}/${version}`, { ...classify(service), permanent: false });
  }
}

/** The API server's answer where a webhook has side effects. Some webhooks say the same themselves. */
export function isDryRunUnsupported({ message }: { message: string }): boolean {
  return /^admission webhook "[^"]+" .*does not support dry[ -]?run/i.test(message);
}
