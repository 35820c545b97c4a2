import { readFileSync, unwatchFile, watchFile } from 'node:fs';
import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import { createSecureContext, type SecureContext, TLSSocket } from 'node:tls';
import { Inject, Injectable, type OnModuleDestroy, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { Logger } from 'pino';
import { SERVE_OPTIONS, type ServeOptions } from '../../../infra/config/options.js';
import { LOGGER, messageOf } from '../../../lib/logger.js';
import { SignInSetup } from '../../../services/sign-in/sign-in-setup.js';

const TLS_HANDSHAKE = 0x16;
const FIRST_BYTE_MS = 60_000;
const FILE_POLL_MS = 2_000;

/** Answers TLS beside plain HTTP on the one port, whenever there is a certificate. A new one needs no restart. */
@Injectable()
export class Tls implements OnModuleInit, OnModuleDestroy {
  private context: SecureContext | undefined;

  constructor(
    private readonly host: HttpAdapterHost,
    private readonly setup: SignInSetup,
    @Inject(SERVE_OPTIONS) private readonly options: Pick<ServeOptions, 'tlsFiles'>,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  onModuleInit(): void {
    const { tlsFiles } = this.options;
    if (tlsFiles) {
      try {
        this.load();
      } catch (cause) {
        throw new Error(
          `--tls-cert-file and --tls-key-file do not hold a certificate and its key: ${messageOf(cause)}`,
          { cause },
        );
      }
      for (const file of Object.values(tlsFiles)) watchFile(file, { interval: FILE_POLL_MS }, () => this.reload());
    } else {
      this.setup.config.subscribe(() => this.reload());
      this.reload();
    }

    const server = this.host.httpAdapter.getHttpServer() as Server;
    const [speakHttp] = server.listeners('connection') as [(socket: Socket) => void];
    server.off('connection', speakHttp);
    server.on('connection', (socket) => this.accept(socket, (ready) => speakHttp.call(server, ready)));
  }

  onModuleDestroy(): void {
    for (const file of Object.values(this.options.tlsFiles ?? {})) unwatchFile(file);
  }

  private load(): void {
    const { tlsFiles } = this.options;
    const pair = tlsFiles
      ? { cert: readFileSync(tlsFiles.cert), key: readFileSync(tlsFiles.key) }
      : this.setup.config.certificate();
    this.context = pair && createSecureContext(pair);
  }

  private reload(): void {
    try {
      this.load();
    } catch (error) {
      this.logger.warn(`The new TLS certificate cannot be used: ${messageOf(error)}`);
    }
  }

  private accept(socket: Socket, speakHttp: (socket: Socket) => void): void {
    const secureContext = this.context;
    if (!secureContext) return speakHttp(socket);
    const giveUp = (): void => void socket.destroy();
    socket.on('error', giveUp).setTimeout(FIRST_BYTE_MS, giveUp);
    socket.once('readable', () => {
      const start = socket.read() as Buffer | null;
      if (!start) return giveUp();
      socket.setTimeout(0, giveUp).unshift(start);
      if (start[0] === TLS_HANDSHAKE)
        return speakHttp(new TLSSocket(socket, { isServer: true, secureContext, ALPNProtocols: ['http/1.1'] }));
      speakHttp(socket);
      socket.resume();
    });
  }
}
