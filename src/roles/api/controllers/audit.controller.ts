import { Controller, Res } from '@nestjs/common';
import type { Response } from 'express';
import type { KeyRotation, PublicKey, SignedCheckpoint, Verification } from '../../../contract/index.js';
import { AuditService } from '../../../services/audit/audit.service.js';
import { KeysService } from '../../../services/audit/keys.service.js';
import { ExportService } from '../../../services/history/export.service.js';
import { sendChunks } from '../http/send.js';
import { type Call, Checked, Serves } from '../http/serves.js';

@Controller()
export class AuditController {
  constructor(
    private readonly audit: AuditService,
    private readonly exports: ExportService,
    private readonly keys: KeysService,
  ) {}

  @Serves('checkpoint')
  checkpoint(): Promise<SignedCheckpoint> {
    return this.audit.checkpoint();
  }

  @Serves('publicKey')
  publicKey(): Promise<PublicKey> {
    return this.audit.publicKey();
  }

  @Serves('rotateKeys')
  rotateKeys(@Checked() { caller, body }: Call<'rotateKeys'>): Promise<KeyRotation> {
    return this.keys.rotate(caller, body);
  }

  @Serves('verify')
  verify(@Checked() { caller, body }: Call<'verify'>): Promise<Verification> {
    return this.audit.verify(caller, body);
  }

  @Serves('exportBundle')
  export(@Checked() { caller, query }: Call<'exportBundle'>, @Res() response: Response): Promise<void> {
    return this.exports.export(caller, query, (lines) =>
      sendChunks(response.attachment('synclog-bundle.jsonl').type('application/x-ndjson'), lines),
    );
  }
}
