import { isObject, type Json } from '../../lib/json.js';

/** So much of other people's objects costs too little to be worth one more request. */
const FREE_BYTES = 4 * 2 ** 20;
/** A request for one object costs about as much CPU as taking in this much of a list. */
const BYTES_PER_REQUEST = 8 * 2 ** 10;
const BYTES_PER_VALUE = 16;

/** Weighs the objects of a list or watch that nobody follows, against asking for the followed ones by name. */
export class ForeignLoad {
  private bytes = 0;
  private count = 0;
  private followedCount = 0;

  constructor(private readonly freeBytes = FREE_BYTES) {}

  add(object: Json, isFollowed: boolean): void {
    if (isFollowed) {
      this.followedCount += 1;
    } else {
      this.count += 1;
      this.bytes += sizeOf(object);
    }
  }

  /** The foreign ones among the `remaining` objects of a list are taken to be like those so far. */
  isTooHeavy(followed: number, remaining = 0): boolean {
    const toCome = Math.max(remaining - Math.max(followed - this.followedCount, 0), 0);
    const expected = this.bytes * (1 + toCome / Math.max(this.count, 1));
    return expected > this.freeBytes + followed * BYTES_PER_REQUEST;
  }
}

function sizeOf(value: Json | undefined): number {
  if (typeof value === 'string') return BYTES_PER_VALUE + value.length;
  const members = Array.isArray(value) ? value : isObject(value) ? Object.values(value) : [];
  return members.reduce<number>((sum, member) => sum + sizeOf(member), BYTES_PER_VALUE);
}
