import { Injectable } from '@nestjs/common';
import { ToolOutputs } from '../../contract/applications.js';
import { toolOutputsOf } from '../../domain/application/sealed.js';
import { applicationStream } from '../../domain/streams.js';
import { Recorders } from '../../streams/store/recorder.js';
import { Authorizer } from '../access/authorizer.js';
import type { Caller } from '../access/caller.js';
import { type ApplicationRef, Catalog } from './catalog.js';

/** A tool's message may quote a Secret, so it is sealed. Whoever may sync could have that Secret deployed anyway. */
@Injectable()
export class ToolOutputService {
  constructor(
    private readonly catalog: Catalog,
    private readonly authorizer: Authorizer,
    private readonly recorders: Recorders,
  ) {}

  async read(caller: Caller, ref: ApplicationRef): Promise<ToolOutputs> {
    const state = await this.catalog.find(caller, ref);
    await this.authorizer.require(caller, 'sync', await this.catalog.subject(state), "a tool's full output");

    const outputs = toolOutputsOf(state);
    const digests = outputs.map(({ output }) => output);
    const { vault, documents } = this.recorders.open(applicationStream(state.id));
    const [originals] = await Promise.all([vault.reveal(digests), documents.load(digests)]);
    const items = outputs.flatMap(({ about, output }) => {
      const text = (originals.get(output) ?? documents.find(output))?.text;
      return text === undefined ? [] : { about, text };
    });
    return { items };
  }
}
