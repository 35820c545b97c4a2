import { afterAll } from '@jest/globals';
import { startSigners } from '../../dev/signers.js';

/** Makes keys that sign commits and tags, until the file's tests are done. */
export function useSigners() {
  const { signer, stop } = startSigners();
  afterAll(stop);
  return signer;
}
