import type { Command } from 'commander';
import type { Session } from '../session.ts';

export function dreamCommands(program: Command, session: Session): void {
  const commands = () => import('../dreams/commands.ts');
  const dream = program.command('dream').description('plan the upkeep of memory, then confirm or dismiss the plan');

  dream
    .command('plan', { isDefault: true })
    .description('make a plan; on a terminal, ask before sending and before applying')
    .option('--llm', 'send the memories to the language model, without asking')
    .option('--no-llm', 'let the pair finder plan alone')
    .action(async ({ llm }: { llm?: boolean }) => (await commands()).makePlan(session, llm));

  dream
    .command('estimate')
    .description('say what would go to the model, and what that may cost')
    .action(async () => (await commands()).showEstimate(session));

  dream
    .command('list')
    .description('list the plans that wait, and those decided in the last day')
    .action(async () => (await commands()).listPlans(session));

  dream
    .command('show')
    .description('show a plan')
    .argument('<id>')
    .action(async (id: string) => (await commands()).showPlan(session, id));

  dream
    .command('confirm')
    .description('apply a plan, whole or not at all')
    .argument('<id>')
    .action(async (id: string) => (await commands()).decidePlan(session, id, 'confirm'));

  dream
    .command('dismiss')
    .description('drop a plan')
    .argument('<id>')
    .action(async (id: string) => (await commands()).decidePlan(session, id, 'dismiss'));
}
