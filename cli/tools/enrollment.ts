import type { Enrollment } from '#contracts';
import { counted, minuteOf, oneLine } from '../render/terminal.ts';

export const POLL_MS = 1000;

export const invitation = (consentUrl: string): string =>
  `Give your consent in the browser. If none has opened, go to:\n${consentUrl}`;

/** `commands` is the prefix of "connect" and "cancel", which differs between the REPL and the shell. */
export function describeEnrollment(enrollment: Enrollment, commands: '/tools-' | 'memory tools '): string {
  const { status, reason, expiresAt, services } = enrollment;
  if (services.length === 0) return 'This server has no workspace services.';
  const names = services.map(({ name }) => name).join(', ');
  const tools = counted(services.flatMap(({ tools }) => tools).length, 'tool');
  const again = `To try again, run "${commands}connect".`;
  const sentences: Record<Enrollment['status'], (string | null)[]> = {
    disconnected: [reason ?? `Not connected: ${names}.`, `Run "${commands}connect".`],
    pending: [
      `Waiting for consent to ${names} until ${minuteOf(expiresAt ?? '')}.`,
      `For a new link, run "${commands}cancel" and connect again.`,
    ],
    connected: [`Connected to ${names}: your agents have ${tools}.`, reason],
    denied: [reason, again],
    cancelled: ['The request for consent was cancelled.'],
    expired: ['The request for consent has expired.', again],
    failed: [reason, again],
  };
  return oneLine(sentences[status].join(' '));
}
