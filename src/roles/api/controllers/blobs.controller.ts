import { Controller, Res } from '@nestjs/common';
import type { Response } from 'express';
import type { Redaction } from '../../../contract/index.js';
import { BlobsService } from '../../../services/history/blobs.service.js';
import { applicationRef } from '../http/application-ref.js';
import { type Call, Checked, Serves } from '../http/serves.js';

@Controller()
export class BlobsController {
  constructor(private readonly blobs: BlobsService) {}

  @Serves('applicationBlob')
  async ofApplication(@Checked() call: Call<'applicationBlob'>, @Res() response: Response): Promise<void> {
    const bytes = await this.blobs.read(call.caller, call.params.digest, applicationRef(call));
    response.type('json').end(bytes);
  }

  @Serves('getBlob')
  async get(@Checked() { caller, params }: Call<'getBlob'>, @Res() response: Response): Promise<void> {
    const bytes = await this.blobs.read(caller, params.digest);
    response.type('json').end(bytes);
  }

  @Serves('redact')
  redact(@Checked() { caller, body }: Call<'redact'>): Promise<Redaction> {
    return this.blobs.redact(caller, body);
  }
}
