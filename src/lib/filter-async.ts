import pLimit from 'p-limit';

const AT_ONCE = 16;

export async function filterAsync<T>(items: T[], keeps: (item: T) => Promise<boolean>): Promise<T[]> {
  const kept = await pLimit(AT_ONCE).map(items, keeps);
  return items.filter((_, index) => kept[index]);
}
