import { Controller } from '@nestjs/common';
import type { Whoami } from '../../../contract/index.js';
import { AccessService } from '../../../services/access/access.service.js';
import { type Call, Checked, Serves } from '../http/serves.js';

@Controller()
export class AccessController {
  constructor(private readonly access: AccessService) {}

  @Serves('whoami')
  whoami(@Checked() { caller }: Call<'whoami'>): Promise<Whoami> {
    return this.access.whoami(caller);
  }
}
