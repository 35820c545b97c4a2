import { Controller, Get, Inject, Res } from '@nestjs/common';
import type { Response } from 'express';
import { pause } from '../lib/pause.js';
import { Registry } from 'prom-client';
import { STORE, type Store } from '../infra/log/store.js';
import { Readiness } from '../lib/readiness.js';

const DATABASE_PATIENCE_MS = 3_000;

/** The routes that every role serves, to anyone. */
@Controller()
export class ProbesController {
  constructor(
    @Inject(STORE) private readonly store: Pick<Store, 'db'>,
    private readonly checks: Readiness,
    private readonly registry: Registry,
  ) {
    checks.add('database', () => this.checkDatabase());
  }

  @Get('healthz')
  health(@Res() response: Response): void {
    response.type('text').send('ok\n');
  }

  @Get('readyz')
  async readiness(@Res() response: Response): Promise<void> {
    const problems = Object.entries(await this.checks.problems()).map(([name, problem]) => `${name}: ${problem}\n`);
    response
      .status(problems.length > 0 ? 503 : 200)
      .type('text')
      .send(problems.join('') || 'ok\n');
  }

  @Get('metrics')
  async metrics(@Res() response: Response): Promise<void> {
    response.type(this.registry.contentType).send(await this.registry.metrics());
  }

  private async checkDatabase(): Promise<string | null> {
    const answered = new AbortController();
    const problem = 'it does not answer';
    const answer = this.store.db.writeProblem().catch(() => problem);
    const result = await Promise.race([answer, pause(DATABASE_PATIENCE_MS, answered.signal).then(() => problem)]);
    answered.abort();
    return result;
  }
}
