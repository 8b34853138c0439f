import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Role, Token } from '#contracts';
import { CALLER_KINDS, ROLES } from '#contracts/vocabulary';
import { readInput } from '../arguments.ts';
import { connectionTo, LOGIN_FILE, serverUrl } from '../connection/connect.ts';
import { homeFolder, writeHomeFile } from '../connection/home.ts';
import { usageError } from '../exit-codes.ts';
import { note, oneLine, table, warn } from '../render/terminal.ts';
import type { Session } from '../session.ts';

const UNIT_MS = { m: 60_000, h: 3_600_000, d: 86_400_000 };

interface CreateOptions {
  role: Role;
  kind?: (typeof CALLER_KINDS)[number];
  person?: string;
  allProjects?: boolean;
  userModel?: boolean;
  grant?: { project: string; role: Role }[];
  expires?: string;
}

export function tokenCommands(program: Command, session: Session): void {
  program
    .command('login')
    .description("use a team's server from now on; asks for the token, or reads it from standard input")
    .argument('[url]', 'default: MEMORY_URL')
    .option('--url <url>', 'the server, as an option')
    .option('--token <token>', 'the token; other users of this machine can see a command line')
    .action(async (given: string | undefined, options: { url?: string; token?: string }) => {
      const url = serverUrl(given ?? options.url ?? process.env.MEMORY_URL ?? '', 'The server');
      const token = (options.token ?? (process.env.MEMORY_TOKEN || (await askForToken(session)))).trim();
      const caller = await connectionTo({ url, token }).client.whoAmI({});
      if (/^http:\/\/(?!localhost\b|127\.|\[::1\])/.test(url))
        warn('This is not HTTPS, so the token travels in the clear.');
      writeHomeFile(LOGIN_FILE, { url, token });
      session.print({ url, caller }, () => `Signed in to ${url} as ${oneLine(caller.person)}.`);
    });

  program
    .command('logout')
    .description('forget that server, and use the embedded one again')
    .action(() => {
      rmSync(join(homeFolder(), LOGIN_FILE), { force: true });
      session.print({ signedIn: false }, () => 'Signed out.');
    });

  const tokens = program.command('token').description('create, list or revoke tokens');

  tokens
    .command('create')
    .description('issue a token for this project, and print it once')
    .argument('<name>', 'what it is for')
    .addOption(new Option('--role <role>').choices(ROLES).default('writer'))
    .addOption(new Option('--kind <kind>', 'default: agent, or person with --person').choices(CALLER_KINDS))
    .option('--person <name>', 'whose it is, if not yours (needs a global admin)')
    .option('--all-projects', 'give the role in every project')
    .option('--grant <project:role>', 'a role in a project, in place of this one; repeatable', grantList)
    .option('--user-model', "let an agent's token use your private user model")
    .option('--expires <when>', 'such as 12h, 30d, a date, or never (default: 90d)')
    .action(async (name: string, { role, kind, person, allProjects, grant, userModel, expires }: CreateOptions) => {
      const grants = grant ?? (allProjects ? [] : [{ project: await session.project(), role }]);
      const request = {
        name,
        person,
        grants,
        userModel,
        kind: kind ?? (person ? 'person' : 'agent'),
        globalRole: allProjects ? role : null,
        expiresAt: expiryOf(expires),
      };
      const created = await (await session.client()).createToken(request);
      note(
        oneLine(
          `${created.id}: ${created.kind}, ${rolesOf(created)}, expires ${created.expiresAt?.slice(0, 10) ?? 'never'}. It is not shown again.`,
        ),
      );
      session.print(created, () => created.token);
    });

  tokens
    .command('list', { isDefault: true })
    .description('list the tokens that you manage')
    .action(async () => {
      const list = await (await session.client()).listTokens({});
      const rows = list.tokens.map((token) => [
        token.id,
        token.person,
        token.kind,
        stateOf(token),
        token.name,
        rolesOf(token),
      ]);
      session.print(list, () => table(['id', 'person', 'kind', 'expires', 'name', 'roles'], rows));
    });

  tokens
    .command('revoke')
    .description('revoke a token, and those derived from it')
    .argument('<id>')
    .action(async (id: string) => {
      const revoked = await (await session.client()).revokeToken({ id });
      session.print(revoked, () => `Revoked ${revoked.id}.`);
    });
}

function grantList(value: string, earlier: CreateOptions['grant'] = []): CreateOptions['grant'] {
  const role = ROLES.find((name) => value.toLowerCase().endsWith(`:${name}`));
  if (!role) throw new InvalidArgumentError(`Write it as PROJECT:ROLE, with one of ${ROLES.join(', ')}.`);
  return [...earlier, { project: value.slice(0, -role.length - 1), role }];
}

function expiryOf(expires: string | undefined): string | number | null | undefined {
  if (expires?.toLowerCase() === 'never') return null;
  const [, count, unit] = /^(\d{1,5})([mhd])$/.exec(expires?.toLowerCase() ?? '') ?? [];
  return count ? Date.now() + Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS] : expires;
}

function rolesOf({ globalRole, grants }: Token): string {
  return [
    ...(globalRole ? [`${globalRole} in all projects`] : []),
    ...grants.map(({ project, role }) => `${role} in ${project}`),
  ].join(', ');
}

function stateOf({ revokedAt, expiresAt }: Token): string {
  if (revokedAt) return 'revoked';
  return expiresAt && Date.parse(expiresAt) < Date.now() ? 'expired' : (expiresAt?.slice(0, 10) ?? 'never');
}

async function askForToken(session: Session): Promise<string> {
  session.refuseInRepl('"memory login"');
  if (!process.stdin.isTTY) return readInput();
  const { createInterface } = await import('node:readline/promises');
  // With no output to echo to, what is typed stays off the screen.
  const prompt = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write('Token: ');
  try {
    return await new Promise((resolve, reject) =>
      prompt.once('line', resolve).once('close', () => reject(usageError('No token was given.'))),
    );
  } finally {
    prompt.close();
    note('');
  }
}
