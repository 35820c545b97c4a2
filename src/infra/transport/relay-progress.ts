import type { Queryable } from '../log/database.js';

/** Every event up to this position is in the topic. */
export async function readProgress(db: Queryable, topic: string): Promise<number> {
  const [row] = await db.query<{ position: number }>('SELECT position FROM relay_progress WHERE topic = $1', [topic]);
  return row?.position ?? 0;
}

export async function saveProgress(db: Queryable, topic: string, position: number): Promise<void> {
  await db.query(
    'INSERT INTO relay_progress (topic, position) VALUES ($1, $2) ON CONFLICT (topic) DO UPDATE SET position = $2',
    [topic, position],
  );
}
