import { PGlite } from '@electric-sql/pglite';
import pg from 'pg';
import { migrations } from '../../../../migrations/index.js';
import { migrate } from '../migrate.js';
import { pglitePool } from './pglite-socket.js';

const [folder, ...names] = process.argv.slice(2);
const wanted = migrations.filter(({ name }) => names.includes(name));
const database = await PGlite.create(folder);
const pool = new pg.Pool(pglitePool(database, () => undefined));
if (wanted.length > 0) await migrate(pool, wanted);
await pool.end();
await database.close();
