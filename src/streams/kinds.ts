import type { Type } from '@nestjs/common';
import { ApplicationKind } from './application/application-kind.js';
import type { StreamKind } from './runner/stream-kind.js';
import { SetKind } from './set/set-kind.js';

/** The kinds of stream that a worker drives. Each prefix is also in `DECIDED_STREAMS`, so that an append makes its stream due. */
export const STREAM_KINDS: Type<StreamKind>[] = [ApplicationKind, SetKind];
