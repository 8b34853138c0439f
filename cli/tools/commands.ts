import { setTimeout as sleep } from 'node:timers/promises';
import type { Enrollment } from '#contracts';
import { hasCode } from '#contracts/errors';
import { EXIT_CODES } from '../exit-codes.ts';
import { oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { openInBrowser } from '../browser.ts';
import { note } from '../render/notes.ts';
import { describeEnrollment, invitation, POLL_MS } from './enrollment.ts';

const describe = (enrollment: Enrollment): string => describeEnrollment(enrollment, 'memory tools ');

export function show(session: Session, enrollment: Enrollment): void {
  const tools = enrollment.services.flatMap((service) => service.tools.map((tool) => `  ${oneLine(tool)}`));
  session.print(enrollment, () => [describe(enrollment), ...tools].join('\n'));
}

export async function connectTools(session: Session, { wait }: { wait: boolean }): Promise<void> {
  const client = await session.client();
  let enrollment = await client.connectWorkspaceServices({});
  if (enrollment.consentUrl) note(invitation(openInBrowser(enrollment.consentUrl)));
  // The REPL does not wait, since its prompt must stay usable.
  if (wait && !session.inRepl && enrollment.status === 'pending') {
    note(describe(enrollment));
    const deadline = Date.parse(enrollment.expiresAt ?? '');
    while (enrollment.status === 'pending') {
      await sleep(POLL_MS);
      enrollment = await client.workspaceServices({}).catch((error: unknown) => {
        // A pending consent survives a restart of the server, so polling goes on.
        if (hasCode(error, 'unavailable') && Date.now() < deadline) return enrollment;
        throw error;
      });
    }
  }
  show(session, enrollment);
  if (enrollment.status !== 'connected' && enrollment.status !== 'pending') session.exitCode = EXIT_CODES.failed;
}
