import type { ReactNode } from 'react';
import { ROOT } from '../lib/root.js';

export function Brand(): ReactNode {
  return (
    <span className="brand">
      <img src={`${ROOT}/favicon.svg`} alt="" width="22" height="22" />
      synclog
    </span>
  );
}
