import type { DocumentReader } from '../documents.js';
import type { Draft } from '../events/index.js';

/** The members that hold words for people. No decision may depend on one. */
const SENTENCES = ['message', 'note'];

/** A decision's codes and data, which is all that a replay compares. So rewording a message changes no rule. */
export function withoutSentences(draft: Draft, documents: DocumentReader): unknown {
  const isEnd = draft.type === 'OperationSucceeded' || draft.type === 'OperationFailed';
  const data = isEnd ? { ...draft.data, results: documents.read(draft.data.results) } : draft.data;
  return { type: draft.type, data: strip(data) };
}

function strip(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(strip);
  if (typeof value !== 'object' || value === null) return value;
  const members = Object.entries(value).filter(([key]) => !SENTENCES.includes(key));
  return Object.fromEntries(members.map(([key, member]) => [key, strip(member)]));
}
