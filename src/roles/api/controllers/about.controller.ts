import { Controller } from '@nestjs/common';
import { EventTypeName } from '../../../contract/index.js';
import { type Call, Checked, Serves } from '../http/serves.js';
import { eventJsonSchema, openApiDocument } from '../openapi.js';

/** About the API itself. */
@Controller()
export class AboutController {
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
