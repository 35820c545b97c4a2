import { z } from 'zod';
import { TokenOwner } from '../domain/events/access.js';
import { Moment, Name, repeatable, text } from './common.js';

const AccountName = z.string().regex(/^[\w-]{1,253}$/, "must be an account's name");
const TokenId = text(200);
const Token = z.object({ token: z.string() });

export const SignInMethods = z.object({
  provider: z.string().nullable().describe('The name of the identity provider, if there is one'),
  password: z.boolean(),
  anonymous: z.boolean(),
});
export type SignInMethods = z.infer<typeof SignInMethods>;

export const PasswordBody = z.strictObject({ username: text(253).min(1), password: z.string().min(1).max(1000) });
export const Session = Token;
export const SignedOut = z.object({
  logoutUrl: z.string().optional().describe("Where a browser ends the provider's session too"),
});

export const LoginQuery = z.object({ return_url: text(2000).optional().describe('A path of the page') });

export const AuthorizationBody = z.strictObject({
  port: z.int().min(1).max(65_535).describe('Of the callback on localhost'),
});
export const Authorization = z.object({
  url: z.string(),
  request: z.string().describe('Sealed. It goes back with the code'),
});
export const CodeBody = z.strictObject({ request: text(10_000), query: text(20_000).describe('That of the callback') });

export const DeviceAuthorization = z.object({
  deviceCode: z.string(),
  userCode: z.string(),
  url: z.string(),
  intervalSeconds: z.number(),
  expiresInSeconds: z.number(),
});
export const DeviceCodeBody = z.strictObject({ deviceCode: text(10_000) });
export const DeviceAnswer = z.object({
  token: z.string().optional(),
  pending: z.enum(['authorization_pending', 'slow_down']).optional(),
});

export const AccountParams = z.object({ account: AccountName });
export const AccountTokenParams = AccountParams.extend({ id: TokenId });
export const RoleParams = z.object({
  project: Name,
  role: z.string().regex(/^[\w-]{1,253}$/, "must be a role's name"),
});
export const RoleTokenParams = RoleParams.extend({ iat: z.coerce.number<number | string>().int() });
export const RoleTokenQuery = z.strictObject({ id: TokenId.optional().describe('In place of the time of issue') });

const ListedToken = z.object({
  id: z.string(),
  issuedAt: z.int().describe('In seconds'),
  expiresAt: z.int().optional(),
});
export const TokenList = z.object({ items: z.array(ListedToken) });
export type TokenList = z.infer<typeof TokenList>;
const Account = z.object({
  name: z.string(),
  enabled: z.boolean(),
  capabilities: z.array(z.string()),
  tokens: z.array(ListedToken),
});
export const AccountList = z.object({ items: z.array(Account) });

export const OwnTokens = z.object({
  items: z.array(
    z.object({
      owner: TokenOwner,
      canCreate: z.boolean().describe('False for an account without the capability apiKey'),
      tokens: z.array(ListedToken),
    }),
  ),
});
export type OwnTokens = z.infer<typeof OwnTokens>;

/** Argo CD's clients repeat the path's parameters here. */
export const TokenBody = z.strictObject({
  id: TokenId.optional(),
  expiresIn: z.coerce
    .number<number | string>()
    .int()
    .min(0)
    .max(2 ** 32)
    .optional()
    .describe('In seconds; 0 for never'),
  description: text(1000).optional(),
  name: z.string().optional(),
  project: z.string().optional(),
  role: z.string().optional(),
});
export const NewToken = Token.extend({ id: z.string() });
export type NewToken = z.infer<typeof NewToken>;

const RESOURCES = [
  'applications',
  'applicationsets',
  'logs',
  'exec',
  'projects',
  'clusters',
  'repositories',
  'write-repositories',
  'accounts',
  'certificates',
  'gpgkeys',
  'extensions',
] as const;

export const WhoQuery = z.strictObject({
  action: z
    .string()
    .max(500)
    .regex(
      /^(get|create|update|delete|sync|rollback|override|invoke|redact|rotate|(update|delete|action)\/.+)$/,
      'must be an action of the policy',
    ),
  resource: z.enum(RESOURCES).default('applications'),
  name: text(1000).min(1).describe('Of an application or a set, NAME or NAMESPACE/NAME'),
  project: Name.optional().describe('By default the one that it had then'),
  at: Moment.optional().describe('By default now'),
});
export const CanQuery = WhoQuery.extend({
  subject: text(1000).describe('A name of the policy, or the e-mail address of someone who has signed in'),
  group: repeatable(text(1000)).optional(),
});

const Line = z.object({ place: z.string().describe('Such as policy.csv:12'), text: z.string() });
const Judgement = z.object({
  allowed: z.boolean(),
  rule: Line.optional().describe('The line that decided. Without one, no line allows it'),
  through: z.array(Line).optional().describe("The lines that lead to that line's subject"),
});
const object = z.string().describe('What the policy calls it');

export const Can = Judgement.extend({ subject: z.string(), groups: z.array(z.string()), object });
export type Can = z.infer<typeof Can>;
export const Who = z.object({
  object,
  items: z.array(
    Judgement.extend({
      kind: z
        .enum(['anyone', 'signed-in', 'name', 'person'])
        .describe("A `name` is a user's, a group's or a token's. A `person` had signed in by then"),
      name: z.string(),
    }),
  ),
});
export type Who = z.infer<typeof Who>;

export const OwnRights = z.object({
  projects: z
    .array(
      z.object({
        name: z.string(),
        get: z.int(),
        logs: z.int(),
        sync: z.int(),
        rollback: z.int(),
        update: z.int(),
        delete: z.int(),
      }),
    )
    .describe('For how many of the applications that they see in each the caller has each right'),
});
export type OwnRights = z.infer<typeof OwnRights>;
