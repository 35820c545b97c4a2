import { Injectable } from '@nestjs/common';
import type { ApplicationState } from '../../domain/application/state.js';
import { applicationStream } from '../../domain/streams.js';

/** Knows which Applications the log still had, and the cluster no longer, when this process started. */
@Injectable()
export class VanishedApplications {
  private versions = new Map<string, number>();
  private listed = new Map<string, { uid?: string }>();

  /** Both by stream. The versions were read before the listing began. */
  note(versions: Map<string, number>, listed: Map<string, { uid?: string }>): void {
    this.versions = versions;
    this.listed = listed;
  }

  has({ id, present, observed, presentSince }: ApplicationState): boolean {
    const stream = applicationStream(id);
    const wasOnRecord = present && presentSince <= (this.versions.get(stream) ?? 0);
    return wasOnRecord && observed?.uid !== this.listed.get(stream)?.uid;
  }
}
