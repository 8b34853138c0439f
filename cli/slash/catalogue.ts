import { ProblemError } from '#contracts/errors';
import { usageError } from '../exit-codes.ts';
import { dreamCommand } from './dream.ts';
import { learningSlashCommands } from './learning.ts';
import type { Features, SlashCommand } from './slash.ts';
import { toolsCancel, toolsConnect } from './tools.ts';

const SLASH_COMMANDS: SlashCommand[] = [...learningSlashCommands, dreamCommand, toolsConnect, toolsCancel];

/** An older server may not list a feature at all. */
export const offeredBy = (features: Partial<Features>): SlashCommand[] =>
  SLASH_COMMANDS.filter(({ feature }) => features[feature]?.available);

/** A command that the server does not offer is still recognised, so that the error can say why. */
export function slashCommandNamed(name: string, features: Partial<Features>): SlashCommand {
  const command = SLASH_COMMANDS.find((known) => known.name === name);
  if (!command) throw usageError(`There is no command ${name}. Type "help" to see them all.`);
  const { available, reason = 'it is an older version. Upgrade it.' } = features[command.feature] ?? {};
  if (!available) throw new ProblemError('unavailable', `This server does not offer ${name}: ${reason}`);
  return command;
}
