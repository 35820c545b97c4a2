// Types only: the modules behind them need zod and Node, which the page does without.
export type * from '../../../src/contract/index.js';
export type { ApplicationStatus, ResourceStatus } from '../../../src/domain/application/status.js';
export type { Event } from '../../../src/domain/events/index.js';
export type { FailureReason, HealthStatus, Observation, SyncStatus } from '../../../src/domain/events/values.js';
export type { Plan, Step, Task } from '../../../src/domain/operation/plan.js';
export type { ResourceRef } from '../../../src/domain/resource.js';
export type { ApplicationId } from '../../../src/domain/streams.js';
