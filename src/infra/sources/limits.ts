import { SourceError } from './source-error.js';

const KiB = 1024;
const MiB = 1024 * KiB;

/** docs/limits.md explains each. */
export const LIMITS = {
  manifestBytes: 64 * MiB,
  settingsFileBytes: 1 * MiB,
  nesting: 200,
  aliasExpansion: 4 * MiB,
  values: 2_000_000,
  resources: 20_000,
  /** Text up to this size is parsed in some tens of milliseconds. More goes to a process of its own. */
  inlineParseBytes: 512 * KiB,
  parserHeapBytes: 1024 * MiB,
  parserTimeoutMs: 60_000,

  /** So few and so small files are written or removed in about a millisecond, without the thread pool. */
  inlineFiles: 64,
  inlineFileBytes: 512 * KiB,

  files: 100_000,
  folderDepth: 100,
  nameLength: 1024,
  linkHops: 40,
  checkoutBytes: 512 * MiB,
  /** A chart with a larger template or subchart is taken to call any function. */
  scannedFileBytes: 4 * MiB,
  dependencyDepth: 10,
  dependencies: 500,

  refListingBytes: 64 * MiB,
  listingTimeoutMs: 30_000,
  fetchTimeoutMs: 300_000,
  /** Of a commit that we ask for ourselves. Git fetches a larger one. */
  directPackBytes: 4 * MiB,
  lfsFileBytes: 64 * MiB,
  historyCommits: 100_000,
  downloadBytes: 100 * MiB,
  downloadTimeoutMs: 120_000,
  unpackedBytes: 200 * MiB,
  redirects: 10,
  artifactLayers: 10,
  requestsPerHost: 32,

  toolMessageBytes: 16 * KiB,
  webhookBytes: 50 * MiB,
} as const;

export function formatBytes(bytes: number): string {
  if (bytes >= MiB) return `${Math.round(bytes / MiB)} MiB`;
  return bytes >= KiB ? `${Math.round(bytes / KiB)} KiB` : `${bytes} bytes`;
}

/** Bytes that several reads share. A read is charged before its content is held in memory. */
export class Budget {
  private spent = 0;

  constructor(
    private readonly bytes: number,
    private readonly subject: string,
  ) {}

  charge(bytes: number): void {
    this.spent += bytes;
    if (this.spent > this.bytes) {
      throw new SourceError(`${this.subject}: larger than the limit of ${formatBytes(this.bytes)}`);
    }
  }
}
