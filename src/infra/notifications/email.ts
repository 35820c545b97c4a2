import { once } from 'node:events';
import { connect } from 'node:net';
import type { z } from 'zod';
import { isLoopback } from '../../lib/loopback.js';
import { fingerprint } from '../../lib/json.js';
import { certificatesOf, tlsOptions, unreachable, withTimeLimit } from './network.js';
import { flag, integer, optionalText, optionalWord, password, readFields, required, struct, text } from './schema.js';
import { type Delivery, DeliveryError, type Service } from './service.js';

const IMPLICIT_TLS_PORT = 465;

const Settings = struct({
  host: required,
  port: integer.refine((port) => port > 0 && port < 65_536, 'must be from 1 to 65535'),
  from: required.refine((from) => !/[\r\n]/.test(from), 'must be one line'),
  username: optionalWord,
  password: password.optional(),
  html: flag.default(false),
  insecure_skip_verify: flag.default(false),
});
type Settings = z.infer<typeof Settings>;

const Fields = struct({ subject: text.default(''), body: optionalText });

interface SmtpError {
  code?: string;
  command?: string;
  response?: string;
  responseCode?: number;
}

function failure(error: SmtpError): DeliveryError {
  const { code, command, response = '', responseCode: status } = error;
  if (!status) {
    if (code === 'EMESSAGE') return new DeliveryError('the mail is too large for the server', { permanent: true });
    return unreachable(error);
  }
  // A refusal to sign in, to relay or to take this sender holds for every mail, until an operator mends it.
  const isAboutAccess = status === 530 || /^\d+[ -]5\.7\./.test(response);
  const isAboutMail = code === 'EMESSAGE' || status === 552 || (command === 'RCPT TO' && !isAboutAccess);
  return new DeliveryError(`the mail server answered with status ${status}`, {
    permanent: status >= 500 && isAboutMail,
  });
}

function addressesOf(recipient: string): string[] {
  const addresses = recipient
    .split(',')
    .map((address) => address.trim())
    .filter((address) => address !== '');
  if (addresses.length === 0 || addresses.some((address) => /[\r\n]/.test(address))) {
    throw new DeliveryError('the recipient must be mail addresses with commas between them', { permanent: true });
  }
  return addresses;
}

function mailOf({ settings, recipient, message, fields, idempotencyKey, time }: Delivery<Settings>): object {
  const { subject, body = message } = readFields('email', Fields, fields);
  const id = /^[\w-]{1,128}$/.test(idempotencyKey) ? idempotencyKey : fingerprint(idempotencyKey);
  return {
    from: settings.from,
    to: addressesOf(recipient),
    subject: subject.trim().replace(/[\r\n]+/g, ' '),
    messageId: `<${id}@${/@([\w.-]+)>?$/.exec(settings.from)?.[1] ?? 'synclog.invalid'}>`,
    date: new Date(time),
    headers: { 'Auto-Submitted': 'auto-generated' },
    [settings.html ? 'html' : 'text']: body,
  };
}

export const email: Service<Settings> = {
  settings: Settings,
  async send(delivery) {
    const { host, port, username: user, password: pass, insecure_skip_verify: insecure } = delivery.settings;
    const mail = mailOf(delivery);
    const auth = user && pass ? { user, pass } : undefined;
    const { createTransport } = await import('nodemailer');

    const { rejected } = await withTimeLimit(delivery, async (signal) => {
      // The socket is ours, because nodemailer has no way to abort a mail.
      const socket = connect({ host, port, signal });
      try {
        await once(socket, 'connect');
        const transport = createTransport({
          host,
          port,
          auth,
          connection: socket,
          secure: port === IMPLICIT_TLS_PORT,
          requireTLS: auth !== undefined && !isLoopback(host),
          tls: tlsOptions(certificatesOf(delivery, host), insecure),
        });
        return await transport.sendMail(mail).catch((error: SmtpError) => Promise.reject(failure(error)));
      } finally {
        socket.on('error', () => undefined).destroy();
      }
    });
    // Another try would repeat the mail for those who have it.
    if (rejected.length > 0) {
      throw new DeliveryError(`the mail server refused ${rejected.length} of the addresses, and took the others`, {
        permanent: true,
      });
    }
    return {};
  },
};
