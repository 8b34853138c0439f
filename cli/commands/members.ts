import type { Command } from 'commander';
import { describeRoles } from '#contracts/access';
import { counted, oneLine, table } from '../render/terminal.ts';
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
}
