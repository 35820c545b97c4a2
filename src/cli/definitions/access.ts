import { type Command, Option } from 'commander';
import type * as Access from '../commands/access.js';
import type * as Login from '../commands/login.js';
import type * as Tokens from '../commands/tokens.js';
import { action } from './action.js';
import { clientCommand, outputOption } from './client.js';
import { duration, integer, nonEmpty, repeated } from './values.js';

const access = (): Promise<typeof Access> => import('../commands/access.js');
const login = (): Promise<typeof Login> => import('../commands/login.js');
const tokens = (): Promise<typeof Tokens> => import('../commands/tokens.js');

export function defineAccessCommands(program: Command): void {
  program.commandsGroup('Signing in, and rights:');
  defineLogin(program);
  clientCommand(program, 'whoami', 'Show who the server takes you for')
    .addOption(outputOption())
    .action(action(async (flags: Access.AccessFlags) => (await access()).whoami(flags)));
  defineQuestions(program.command('access').description('Ask the RBAC policy, now or as it was'));
  defineTokens(
    program.command('token').description('Make, list and revoke the tokens of an ACCOUNT or a PROJECT/ROLE'),
  );
}

function defineLogin(program: Command): void {
  const byPassword = ['username', 'password', 'passwordStdin'];
  program
    .command('login [server]')
    .description('Sign in, and keep the session as the current context')
    .option('--name <name>', "of the context; by default the server's address", nonEmpty)
    .addOption(new Option('--sso', 'in a browser; the default where there is a provider').conflicts(byPassword))
    .option('--sso-port <port>', 'to which the browser comes back', integer(1, 65_535), 8085)
    .option('--no-browser', 'only print the address to open')
    .addOption(
      new Option('--device', 'with a code that you confirm on another device').conflicts(['sso', ...byPassword]),
    )
    .option('--username <name>', 'a local account', nonEmpty)
    .option('--password <password>', 'better given by --password-stdin', nonEmpty)
    .addOption(new Option('--password-stdin', 'read the password from standard input').conflicts('password'))
    .option('--ca-file <file>', "the authority of the server's certificate; the context keeps it", nonEmpty)
    .action(
      action(async (server: string | undefined, flags: Login.LoginFlags) => (await login()).login(server, flags)),
    );

  program
    .command('logout [context]')
    .description('End the session of a context')
    .action(action(async (name: string | undefined, flags: Login.LoginFlags) => (await login()).logout(name, flags)));

  program
    .command('context [name]')
    .description('List the contexts, or make one the current')
    .option('--delete', 'forget it')
    .addOption(outputOption())
    .action(
      action(async (name: string | undefined, flags: Access.AccessFlags) => (await login()).context(name, flags)),
    );
}

function defineQuestions(parent: Command): void {
  const question = (usage: string, description: string): Command =>
    clientCommand(parent, usage, description)
      .option('--at <time>', 'as the policy and the project were then', nonEmpty)
      .option('--resource <name>', 'another resource of the policy than applications', nonEmpty)
      .option('--project <name>', 'in place of the one that the application had', nonEmpty)
      .addOption(outputOption());

  question('can <subject> <action> <app>', 'Say yes or no, and by which line; exit 1 for no')
    .option('--group <name>', 'one that the subject is in; may be repeated', repeated(nonEmpty))
    .action(
      action(async (subject: string, verb: string, app: string, flags: Access.AccessFlags) =>
        (await access()).can(subject, verb, app, flags),
      ),
    );
  question('who <action> <app>', 'List who may do it').action(
    action(async (verb: string, app: string, flags: Access.AccessFlags) => (await access()).who(verb, app, flags)),
  );
}

function defineTokens(parent: Command): void {
  clientCommand(parent, 'create <owner>', 'Make a token, and print it')
    .option('--id <id>', 'by default a random one', nonEmpty)
    .option('--expires-in <duration>', 'by default never', duration)
    .option('--description <text>', 'goes on record', nonEmpty)
    .addOption(outputOption())
    .action(action(async (owner: string, flags: Tokens.TokenFlags) => (await tokens()).create(owner, flags)));
  clientCommand(parent, 'list [owner]', 'List tokens; by default those of all accounts')
    .addOption(outputOption())
    .action(action(async (owner: string | undefined, flags: Tokens.TokenFlags) => (await tokens()).list(owner, flags)));
  clientCommand(parent, 'revoke <owner> <id>', 'Revoke a token').action(
    action(async (owner: string, id: string, flags: Tokens.TokenFlags) => (await tokens()).revoke(owner, id, flags)),
  );
}
