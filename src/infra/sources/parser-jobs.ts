import { readManifestFiles } from './manifest-reader.js';
import { readChartIndex } from './registries/chart-index.js';

/** The parsing that may be too large for the event loop. Arguments and results must survive a structured clone. */
export const PARSER_JOBS = { manifests: readManifestFiles, chartIndex: readChartIndex };

export type JobName = keyof typeof PARSER_JOBS;
export type JobInput = Parameters<(typeof PARSER_JOBS)[JobName]>[0];
export type JobResult<Name extends JobName> = ReturnType<(typeof PARSER_JOBS)[Name]>;
export type JobAnswer<Name extends JobName> = { result: JobResult<Name> } | { refusal: string };
