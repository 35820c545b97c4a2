import { Controller, Get, Res } from '@nestjs/common';
import type { Response } from 'express';
import { pause } from '../lib/pause.js';
import { Runtime } from './runtime.js';

const DATABASE_PATIENCE_MS = 3_000;

/** The routes that every role serves, to anyone. */
@Controller()
export class ProbesController {
  constructor(private readonly runtime: Runtime) {
    runtime.readiness.add('database', () => this.checkDatabase());
  }

  @Get('healthz')
  health(@Res() response: Response): void {
    response.type('text').send('ok\n');
  }

  @Get('readyz')
  async readiness(@Res() response: Response): Promise<void> {
    const problems = Object.entries(await this.runtime.readiness.problems()).map(
      ([name, problem]) => `${name}: ${problem}\n`,
    );
    response
      .status(problems.length > 0 ? 503 : 200)
      .type('text')
      .send(problems.join('') || 'ok\n');
  }

  @Get('metrics')
  async metrics(@Res() response: Response): Promise<void> {
    const { metrics } = this.runtime;
    response.type(metrics.contentType).send(await metrics.metrics());
  }

  private async checkDatabase(): Promise<string | null> {
    const answered = new AbortController();
    const problem = 'it does not answer';
    const answer = this.runtime.store.db.query('SELECT 1').then(
      () => null,
      () => problem,
    );
    const result = await Promise.race([answer, pause(DATABASE_PATIENCE_MS, answered.signal).then(() => problem)]);
    answered.abort();
    return result;
  }
}
