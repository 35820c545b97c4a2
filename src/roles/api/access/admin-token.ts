import { randomBytes } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { type BeforeApplicationShutdown, Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { CLIENT_FILE, type ClientFile, userClientFile } from '../../../infra/config/client-file.js';
import { SERVE_OPTIONS, type ServeOptions } from '../../../infra/config/options.js';
import { LOGGER, type Logger } from '../../../lib/logger.js';
import { writePrivately } from '../../../lib/write-privately.js';

/** The token that may do everything. On the embedded store one is made if none is given, and the local CLI is told. */
@Injectable()
export class AdminToken implements OnModuleInit, BeforeApplicationShutdown {
  value: string | undefined;
  private announced: Promise<unknown> | undefined;
  private announcement = '';

  constructor(
    @Inject(SERVE_OPTIONS)
    private readonly options: Pick<ServeOptions, 'adminToken' | 'databaseUrl' | 'dataDir' | 'requireTls'>,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly host: HttpAdapterHost,
  ) {}

  async onModuleInit(): Promise<void> {
    const { adminToken, databaseUrl, dataDir } = this.options;
    this.value = adminToken || undefined;
    if (adminToken || databaseUrl) return;
    const file = join(dataDir, 'admin-token');
    const token = (await readIfThere(file))?.trim() || randomBytes(32).toString('base64url');
    await writePrivately(file, `${token}\n`);
    this.value = token;
    this.logger.info({ file }, 'The admin token is in a file');
    const server = this.host.httpAdapter.getHttpServer() as Server;
    server.once('listening', () =>
      this.announce({ server: urlOf(server.address() as AddressInfo, this.options.requireTls), token }),
    );
  }

  async beforeApplicationShutdown(): Promise<void> {
    if (!this.announced) return;
    await this.announced;
    for (const file of this.clientFiles()) {
      // A server that started later may have taken the file over.
      if ((await readIfThere(file).catch(() => undefined)) === this.announcement) await rm(file, { force: true });
    }
  }

  private announce(client: ClientFile): void {
    this.announcement = `${JSON.stringify(client)}\n`;
    this.announced = Promise.all(
      this.clientFiles().map((file) =>
        writePrivately(file, this.announcement).catch((err: unknown) =>
          this.logger.warn({ err, file }, 'Could not tell the command line where this server is'),
        ),
      ),
    );
  }

  private clientFiles(): string[] {
    return [join(this.options.dataDir, CLIENT_FILE), userClientFile()];
  }
}

function urlOf({ address, family, port }: AddressInfo, isTls: boolean): string {
  const scheme = isTls ? 'https' : 'http';
  if (address === '0.0.0.0' || address === '::') return `${scheme}://127.0.0.1:${port}`;
  return `${scheme}://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
}

async function readIfThere(file: string): Promise<string | undefined> {
  try {
    return await readFile(file, 'utf8');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}
