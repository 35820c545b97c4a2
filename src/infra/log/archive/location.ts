import { resolve } from 'node:path';

const S3_URL = /^s3:\/\/([a-z\d][a-z\d.-]{1,61}[a-z\d])((?:\/[^/?#]+)*)\/?$/;

/** The bucket and the start of its keys, or undefined for a folder. */
export function s3PartsOf(location: string): { bucket: string; prefix: string } | undefined {
  const [, bucket, path = ''] = S3_URL.exec(location) ?? [];
  if (!bucket || path.split('/').some((part) => part === '.' || part === '..')) return undefined;
  return { bucket, prefix: path && `${path.slice(1)}/` };
}

/** The form that goes on record. What was typed is not quoted, since a URL may hold a password. */
export function archiveLocation(flag: string, typed: string): string {
  if (s3PartsOf(typed)) return typed.replace(/\/$/, '');
  if (/^[a-z][a-z\d+.-]*:\//i.test(typed)) throw new Error(`${flag} must be a folder, or s3://BUCKET/PREFIX.`);
  return resolve(typed);
}
