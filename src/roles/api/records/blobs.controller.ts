import { Controller, Res } from '@nestjs/common';
import type { Response } from 'express';
import { redactBlob } from '../../../infra/log/redact.js';
import { applicationOf, applicationStream } from '../../../domain/streams.js';
import { isInScope } from '../../../domain/policy/scope.js';
import { Runtime } from '../../../app/runtime.js';
import { Refusals } from '../access/refusals.js';
import { Rights } from '../access/rights.js';
import { Catalog } from '../applications/catalog.js';
import type { Redaction } from '../../../contract/index.js';
import { ApiError } from '../../../services/errors.js';
import { type Call, Checked, Serves } from '../http/serves.js';
import { ReadModels } from '../read-models.js';
import { reasonToKeep } from './reason-to-keep.js';

function blobNotFound(digest: string): ApiError {
  return new ApiError('notFound', `blob ${digest} not found`);
}

@Controller()
export class BlobsController {
  constructor(
    private readonly runtime: Runtime,
    private readonly models: ReadModels,
    private readonly catalog: Catalog,
    private readonly rights: Rights,
    private readonly refusals: Refusals,
  ) {}

  @Serves('applicationBlob')
  async ofApplication(@Checked() call: Call<'applicationBlob'>, @Res() response: Response): Promise<void> {
    const { digest } = call.params;
    const id = this.catalog.idOf(call);
    const isNamed = (await this.streamsNaming(digest)).includes(applicationStream(id));
    if (!(await this.rights.may(call.caller, 'get', id)) || !isNamed) throw blobNotFound(digest);
    await this.send(digest, response);
  }

  @Serves('getBlob')
  async get(@Checked() { caller, params }: Call<'getBlob'>, @Res() response: Response): Promise<void> {
    for (const stream of await this.streamsNaming(params.digest)) {
      if (await this.rights.seesStream(caller, stream)) return this.send(params.digest, response);
    }
    throw blobNotFound(params.digest);
  }

  @Serves('redact')
  redact(@Checked() { caller, body }: Call<'redact'>): Promise<Redaction> {
    const { digest, reason } = body;
    return this.refusals.recording({ caller, action: 'redact', application: null }, async () => {
      if (!(await this.rights.mayRedact(caller))) {
        const needed = 'the verb redact on applications, and the right to get all applications and projects';
        throw new ApiError('forbidden', `permission denied: redacting ${digest} needs ${needed}`);
      }
      const streams = await this.streamsNaming(digest);
      if (streams.length === 0) throw blobNotFound(digest);
      await this.models.applications.fully();
      const refusal = await reasonToKeep(this.runtime, digest, streams);
      if (refusal) throw new ApiError('precondition', `blob ${digest} cannot be redacted: ${refusal}`);
      const { event } = await redactBlob(this.runtime.store, { digest, reason, actor: caller.actor });
      await Promise.all([this.models.applications.briefly(), this.models.history.briefly()]);
      return { digest, position: event?.position ?? null, streams };
    });
  }

  private async streamsNaming(digest: string): Promise<string[]> {
    const { store, options } = this.runtime;
    return (await store.blobs.streamsNaming(digest)).filter((stream) => {
      const id = applicationOf(stream);
      return !id || isInScope(options.scope, id.namespace);
    });
  }

  private async send(digest: string, response: Response): Promise<void> {
    const blob = (await this.runtime.store.blobs.read([digest])).get(digest);
    if (!blob) throw new ApiError('gone', `blob ${digest} has been redacted`);
    response.type('json').end(blob.bytes);
  }
}
