import { Injectable } from '@nestjs/common';
import { filterAsync } from '../../lib/filter-async.js';
import { canonicalJson, parseJson } from '../../lib/json.js';
import { Catalog } from '../applications/catalog.js';
import { Authorizer } from './authorizer.js';
import type { Caller } from './caller.js';

/** What stands before and after another application's name, wherever the record can hold one. */
const PLACES = [
  ['is part of applications [\\w.-]+ and ', ''],
  ['application ', ' wants another value'],
  ['"sharedWith":"', '"'],
  ['"application":"', '","field"'],
];
const NAMES = new RegExp(PLACES.map(([before, after]) => `(?<=${before})[\\w./-]+(?=${after})`).join('|'), 'g');
/** Also for PostgreSQL, and far quicker than `NAMES`. */
export const MAY_NAME_ANOTHER = 'is part of applications|wants another value|"sharedWith":|","field"';
const MAY_NAME = new RegExp(MAY_NAME_ANOTHER);
const STAND_IN = '(hidden)';

/** When two applications contend for an object, the record of each names the other. A reader may not be allowed to know it. */
@Injectable()
export class OtherApplications {
  constructor(
    private readonly authorizer: Authorizer,
    private readonly catalog: Catalog,
  ) {}

  async mask<T>(caller: Caller, value: T): Promise<T> {
    if (!(await this.authorizer.isLimitedByProject(caller))) return value;
    const json = canonicalJson(value);
    const masked = await this.maskJson(caller, json);
    return masked === json ? value : (parseJson(masked) as T);
  }

  async maskBytes(caller: Caller, bytes: Uint8Array): Promise<Uint8Array> {
    if (!(await this.authorizer.isLimitedByProject(caller))) return bytes;
    return Buffer.from(await this.maskJson(caller, Buffer.from(bytes).toString()));
  }

  async maskJson(caller: Caller, json: string): Promise<string> {
    if (!MAY_NAME.test(json)) return json;
    const hidden = await filterAsync([...new Set(json.match(NAMES))], async (written) => {
      const [name = '', namespace] = written.split(/[/_]/).reverse();
      return !(await this.catalog.visible(caller, this.catalog.idOf({ namespace, name })));
    });
    return json.replace(NAMES, (name) => (hidden.includes(name) ? STAND_IN : name));
  }
}
