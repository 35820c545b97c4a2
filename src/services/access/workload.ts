import { Injectable } from '@nestjs/common';
import { KeyedLimit } from '../../lib/keyed-limit.js';
import type { Caller } from './caller.js';
import { ApiError } from '../errors.js';

const AT_ONCE_PER_CALLER = 4;
const MOST_PER_CALLER = 100;

/** Keeps one caller's renders, dry-runs and long reads from crowding out the others', and the syncs. */
@Injectable()
export class Workload {
  private readonly limit = new KeyedLimit(AT_ONCE_PER_CALLER);
  private readonly counts = new Map<string, number>();

  async run<T>({ key }: Caller, task: () => Promise<T>): Promise<T> {
    const count = this.counts.get(key) ?? 0;
    if (count >= MOST_PER_CALLER) throw new ApiError('busy', `you have ${count} such requests under way already`);
    this.counts.set(key, count + 1);
    try {
      return await this.limit.run(key, task);
    } finally {
      const left = (this.counts.get(key) ?? 1) - 1;
      if (left > 0) this.counts.set(key, left);
      else this.counts.delete(key);
    }
  }
}
