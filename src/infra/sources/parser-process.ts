import { buffer } from 'node:stream/consumers';
import { deserialize, serialize } from 'node:v8';
import { type JobAnswer, type JobInput, type JobName, PARSER_JOBS } from './parser-jobs.js';
import { SourceError } from './source-error.js';

function answer([name, input]: [JobName, JobInput]): JobAnswer<JobName> {
  try {
    return { result: PARSER_JOBS[name](input) };
  } catch (error) {
    if (error instanceof SourceError) return { refusal: error.message };
    throw error;
  }
}

process.stdout.write(serialize(answer(deserialize(await buffer(process.stdin)) as [JobName, JobInput])));
