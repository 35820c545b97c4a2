// What Argo CD's clients ask about the server and about their user.
import { z } from 'zod';
import { AccountList, WhoQuery } from './access.js';
import { objectOf, text } from './common.js';

export const Account = AccountList.shape.items.element;

export const CanIParams = z.object({
  resource: WhoQuery.shape.resource.unwrap(),
  action: z.enum([
    'get',
    'create',
    'update',
    'delete',
    'sync',
    'rollback',
    'override',
    'action',
    'invoke',
    'redact',
    'rotate',
  ]),
  subresource: z
    .union([z.string(), z.array(z.string()).transform((parts) => parts.join('/'))])
    .pipe(text(2000))
    .default('')
    .describe('What the policy calls the object, such as PROJECT/NAME'),
});
export const CanI = z.object({ value: z.enum(['yes', 'no']) });

export const UserInfo = z.object({
  loggedIn: z.boolean(),
  username: z.string().optional(),
  iss: z.string().optional(),
  groups: z.array(z.string()).optional(),
});

export const Version = z.object({
  Version: z.string().describe("That of Argo CD's API, by which clients choose what to ask, with ours as its build"),
  synclog: z.object({ version: z.string() }),
});

export const Settings = z.object({
  url: z.string(),
  additionalUrls: z.array(z.string()),
  userLoginsDisabled: z.boolean(),
  dexConfig: z
    .object({
      connectors: z.array(z.object({ name: z.string(), type: z.string(), id: z.string() })),
      dexAuthConnectorID: z.string().optional(),
    })
    .optional(),
  oidcConfig: z
    .object({
      name: z.string(),
      issuer: z.string(),
      clientID: z.string(),
      cliClientID: z.string().optional(),
      scopes: z.array(z.string()),
    })
    .optional(),
  appLabelKey: z.string(),
  trackingMethod: z.string(),
  installationID: z.string().optional(),
  kustomizeOptions: z.object({ BuildOptions: z.string(), BinaryPath: z.string() }),
  kustomizeVersions: z.array(z.string()),
  statusBadgeEnabled: z.boolean(),
  appsInAnyNamespaceEnabled: z.boolean(),
  impersonationEnabled: z.boolean(),
  controllerNamespace: z.string().optional().describe('Only for those who have signed in'),
  resourceOverrides: objectOf('Likewise. By group/Kind').optional(),
});
