import type { Command } from 'commander';
import { describeRoles } from '#contracts/access';
import { wholeNumber } from '../arguments.ts';
import { noteMore } from '../render/notes.ts';
import { counted, minuteOf, oneLine, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { issueToken, withRoleOptions, type CreateOptions } from './tokens.ts';

export function memberCommands(program: Command, session: Session): void {
  const members = program.command('members').description("list, add or remove the team's people");

  members
    .command('list', { isDefault: true })
    .description("list the team's people, with their roles")
    .action(async () => {
      const list = await (await session.client()).listMembers({});
      const rows = list.members.map((member) => [
        member.person,
        member.since.slice(0, 10),
        String(member.agentTokens),
        describeRoles(member),
      ]);
      session.print(list, () => table(['person', 'since', 'agents', 'roles'], rows));
    });

  withRoleOptions(
    members
      .command('add')
      .description('give a person a token for this project, and print it once')
      .argument('<person>'),
  ).action((person: string, options: CreateOptions) => issueToken(session, 'personal', { ...options, person }));

  members
    .command('remove')
    .description("revoke all of a person's tokens, their agents' too, and refuse their single sign-on")
    .argument('<person>')
    .action(async (person: string) => {
      const removed = await (await session.client()).removeMember({ person });
      session.print(removed, () => `Revoked ${counted(removed.revokedTokens, 'token')} of ${oneLine(removed.person)}.`);
    });

  program
    .command('audit')
    .description('show who signed in, decided, configured or was refused, newest first')
    .option('--person <name>', "only this person's and their agents'")
    .option('--limit <n>', 'default: 50', wholeNumber)
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(async (filter: { person?: string; limit?: number; cursor?: string }) => {
      const page = await (
        await session.client()
      ).listAudit({ person: filter.person, limit: filter.limit, cursor: filter.cursor });
      const rows = page.records.map(({ at, person, kind, operation, outcome, project, subject }) => [
        ...[minuteOf(at), kind === 'agent' ? `${person}'s agent` : person],
        ...[operation, outcome, project ?? '', subject ?? ''],
      ]);
      session.print(page, () => table(['time', 'who', 'what', 'outcome', 'project', 'subject'], rows));
      noteMore(page);
    });
}
