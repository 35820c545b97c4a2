import { Controller } from '@nestjs/common';
import { Runtime } from '../../app/runtime.js';
import { Rights } from './access/rights.js';
import { EventTypeName, type Whoami } from '../../contract/index.js';
import { type Call, Checked, Serves } from './http/serves.js';
import { eventJsonSchema, openApiDocument } from './openapi.js';

/** About the caller, and about the API itself. */
@Controller()
export class AboutController {
  constructor(
    private readonly runtime: Runtime,
    private readonly rights: Rights,
  ) {}

  @Serves('whoami')
  async whoami(@Checked() { caller }: Call<'whoami'>): Promise<Whoami> {
    const { username, groups = [] } = caller.kind === 'kubernetes' ? caller.user : { username: caller.actor };
    const [audit, redact] = await Promise.all([this.rights.seesWholeLog(caller), this.rights.mayRedact(caller)]);
    return { username, groups, controlNamespace: this.runtime.options.scope.controlNamespace, can: { audit, redact } };
  }

  @Serves('openApi')
  openApi(): object {
    return openApiDocument();
  }

  @Serves('eventSchemas')
  eventSchemas(): object {
    return Object.fromEntries(EventTypeName.options.map((type) => [type, eventJsonSchema(type)]));
  }

  @Serves('eventSchema')
  eventSchema(@Checked() { params }: Call<'eventSchema'>): object {
    return eventJsonSchema(params.type);
  }
}
