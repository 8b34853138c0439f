import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Role } from '#contracts';
import { describeRoles, tokenState } from '#contracts/access';
import { CALLER_KINDS, ROLES } from '#contracts/vocabulary';
import { note } from '../render/notes.ts';
import { oneLine, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';

const UNIT_MS = { m: 60_000, h: 3_600_000, d: 86_400_000 };

export interface CreateOptions {
  role: Role;
  kind?: (typeof CALLER_KINDS)[number];
  person?: string;
  allProjects?: boolean;
  userModel?: boolean;
  grant?: { project: string; role: Role }[];
  expires?: string;
}

export function tokenCommands(program: Command, session: Session): void {
  const tokens = program.command('token').alias('tokens').description('create, list or revoke tokens');

  withRoleOptions(
    tokens
      .command('create')
      .description('issue a token for this project, and print it once')
      .argument('<name>', 'what it is for'),
  )
    .addOption(new Option('--kind <kind>', 'default: agent, or person with --person').choices(CALLER_KINDS))
    .option('--person <name>', 'whose it is, if not yours (needs a global admin)')
    .option('--user-model', "let an agent's token use your private user model")
    .action((name: string, options: CreateOptions) => issueToken(session, name, options));

  tokens
    .command('list', { isDefault: true })
    .description('list the tokens that you manage')
    .action(async () => {
      const list = await (await session.client()).listTokens({});
      const rows = list.tokens.map((token) => [
        token.id,
        token.person,
        token.kind,
        tokenState(token) === 'active' ? (token.expiresAt?.slice(0, 10) ?? 'never') : tokenState(token),
        token.name,
        describeRoles(token),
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

export function withRoleOptions(command: Command): Command {
  return command
    .addOption(new Option('--role <role>').choices(ROLES).default('writer'))
    .option('--all-projects', 'give the role in every project')
    .option('--grant <project:role>', 'a role in a project, in place of this one; repeatable', grantList)
    .option('--expires <when>', 'such as 12h, 30d, a date, or never (default: 90d)');
}

export async function issueToken(
  session: Session,
  name: string,
  { role, kind, person, allProjects, grant, userModel, expires }: CreateOptions,
): Promise<void> {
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
      `${created.id}: ${created.kind}, ${describeRoles(created)}, expires ${created.expiresAt?.slice(0, 10) ?? 'never'}. It is not shown again.`,
    ),
  );
  session.print(created, () => created.token);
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
