import type { Command } from 'commander';
import type { Session } from '../session.ts';

export function skillCommands(program: Command, session: Session): void {
  const skills = program.command('skills').description('list the approved skills, and export them for agents');

  skills
    .command('list', { isDefault: true })
    .description('list them')
    .action(async () => (await import('../loops/skills.ts')).list(session));

  skills
    .command('export')
    .description('write each as NAME/SKILL.md')
    .argument('[skills...]', 'by id or name (default: all)')
    .option('--dir <folder>', "default: the checkout's .claude/skills; Codex reads .agents/skills")
    .option('--force', 'write over a SKILL.md that differs')
    .action(async (wanted: string[], options: { dir?: string; force?: boolean }) =>
      (await import('../loops/skills.ts')).exportSkills(session, wanted, options),
    );
}
