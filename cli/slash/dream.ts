import { USER_MODEL } from '#contracts/project-reference';
import { usageError } from '../exit-codes.ts';
import type { SlashCommand } from './slash.ts';

const TARGETS = ['project', 'user'];

export const dreamCommand: SlashCommand = {
  name: '/dream',
  description: 'plan the upkeep of project memory or your user model, then apply or dismiss the plan',
  feature: 'dreams',
  async run(context, args) {
    const { choose, dreamWith } = await import('../dreams/dialogue.ts');
    const named = args
      .join(' ')
      .toLowerCase()
      .replace(/^--user$/, 'user');
    if (named && !TARGETS.includes(named)) throw usageError('Type /dream, /dream project or /dream user.');
    const target =
      named ||
      (context.project === USER_MODEL
        ? 'user'
        : await choose(context, 'Dream about project memory or your user model?', TARGETS, 'project'));
    if (target) await dreamWith(context, { ...context, project: target === 'user' ? USER_MODEL : context.project });
  },
};
