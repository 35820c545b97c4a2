export { exportBundle, UnknownOperationError } from './bundle-export.js';
export { type BundleHeader, BundleSelection } from './bundle-format.js';
export { type Bundle, type BundleOptions, DamagedBundleError, readBundle, verifyBundle } from './bundle-read.js';
