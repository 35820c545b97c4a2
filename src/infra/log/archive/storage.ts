import { mkdir, open, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { s3PartsOf } from './location.js';
import type { Extent } from './segment.js';

/** Where segments are kept. Each has a name of its own, so none is ever replaced or removed. */
export interface Storage {
  put(name: string, bytes: Uint8Array): Promise<void>;
  get(name: string, part?: Extent): Promise<Buffer>;
}

export async function storageAt(location: string): Promise<Storage> {
  const parts = s3PartsOf(location);
  if (!parts) return folderStorage(location);
  const bucket = new (await import('../../cloud/s3.js')).S3Bucket(parts.bucket, process.env);
  return {
    put: (name, bytes) => bucket.put(parts.prefix + name, bytes),
    get: (name, part) => bucket.get(parts.prefix + name, part),
  };
}

function folderStorage(folder: string): Storage {
  return {
    async put(name, bytes) {
      const made = await mkdir(folder, { recursive: true, mode: 0o750 });
      await writeFile(join(folder, name), bytes, { flag: 'wx', mode: 0o640, flush: true });
      // A name outlasts a power cut only once its folder is flushed, and so does that of a new folder.
      for (let path = folder; ; path = dirname(path)) {
        const handle = await open(path);
        await handle.sync().finally(() => handle.close());
        if (!made || path.length < made.length) break;
      }
    },
    async get(name, part) {
      if (!part) return readFile(join(folder, name));
      const file = await open(join(folder, name));
      const { buffer, bytesRead } = await file
        .read(Buffer.alloc(part.length), 0, part.length, part.start)
        .finally(() => file.close());
      return buffer.subarray(0, bytesRead);
    },
  };
}
