/** The members that hold words for people. No decision may depend on one. */
const SENTENCES = ['message', 'note'];

/** A decision's codes and data, which is all that a replay compares. So rewording a message changes no rule. */
export function withoutSentences(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutSentences);
  if (typeof value !== 'object' || value === null) return value;
  const members = Object.entries(value).filter(([key]) => !SENTENCES.includes(key));
  return Object.fromEntries(members.map(([key, member]) => [key, withoutSentences(member)]));
}
