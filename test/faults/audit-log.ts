import { readFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import type { AuditEntry } from '../../dev/cluster.js';
import type { Json } from '../../dev/kube-api.js';

const READS = ['get', 'list', 'watch'];
const NEEDS_NO_INTENT =
  /^(patch applications|create (tokenreviews|subjectaccessreviews|secrets\/synclog-keys$|appprojects\/default$))/;

/** The requests of ServiceAccounts in an API server's audit log. On a cluster without controllers, all are ours. */
export class AuditLog {
  private readonly entries: AuditEntry[] = [];
  private offset = 0;

  constructor(private readonly file: string) {}

  requests(): AuditEntry[] {
    const fresh = readFileSync(this.file).subarray(this.offset);
    const whole = fresh.subarray(0, fresh.lastIndexOf('\n') + 1);
    this.offset += whole.length;
    for (const line of whole.toString().split('\n')) {
      if (line.includes('"username":"system:serviceaccount:')) this.entries.push(JSON.parse(line));
    }
    return this.entries;
  }

  writes(): AuditEntry[] {
    const requests = this.requests();
    return requests.filter(({ verb, requestURI }) => !READS.includes(verb) && !requestURI.includes('dryRun=All'));
  }

  timesCreated(name: string): number {
    const writes = this.writes();
    return writes.filter(({ objectRef, responseStatus }) => objectRef?.name === name && responseStatus?.code === 201)
      .length;
  }

  /** Each write to a managed resource has an intent of its own, which was decided before the write came in. */
  expectWritesAnnouncedBy(intents: Json[]): void {
    const writes = this.writes().filter(
      ({ verb, objectRef }) => !NEEDS_NO_INTENT.test(`${verb} ${objectRef?.resource}/${objectRef?.name}`),
    );
    const unused = new Map(intents.map((intent) => [intent.data.auditId, intent]));
    const unannounced = writes.filter(({ auditID, objectRef, requestReceivedTimestamp }) => {
      const intent = unused.get(auditID);
      unused.delete(auditID);
      // A create that the server refused early is logged without a name.
      const isItsObject = intent && [undefined, intent.data.resource.name].includes(objectRef?.name);
      return !isItsObject || new Date(intent.time) > new Date(requestReceivedTimestamp);
    });
    expect(unannounced).toEqual([]);
    expect(writes.length).toBeGreaterThan(0);
  }
}
