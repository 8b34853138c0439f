import { InvalidArgumentError, Option, type Command } from 'commander';
import {
  APPROVAL_STATUSES,
  BUDGET_PERIODS,
  DEFAULT_CRON,
  LOOP_MODES,
  RUN_STATUSES,
  TRIGGER_TYPES,
} from '#contracts/loops';
import { PROPOSAL_STATUSES, PROPOSAL_TYPES } from '#contracts/vocabulary';
import { cursorOption, decimal, limitOption, trueOrFalse, wholeNumber } from '../arguments.ts';
import type * as Actions from '../loops/index.ts';
import type { Session } from '../session.ts';

const JSON_OR_FILE = 'JSON, or @FILE (@- for standard input)';
const oneOf = (words: readonly string[]): string => words.join(', ');

function scopeType(value: string): string {
  const scope = {
    all: 'all',
    user: 'all',
    workspace: 'all',
    project: 'project',
    repo: 'repository',
    repository: 'repository',
  }[value.toLowerCase()];
  if (typeof scope !== 'string') throw new InvalidArgumentError('Give all, project or repo.');
  return scope;
}

export function loopCommands(program: Command, session: Session): void {
  const loops = program.command('loops').description('run, schedule and review the upkeep loops');

  /** The action is called with the session, the options, and the argument if there is one. */
  const subcommand = (usage: string, description: string, action: keyof typeof Actions): Command =>
    loops
      .command(usage)
      .description(description)
      .action(async function (this: Command) {
        await (await import('../loops/index.ts'))[action](session, this.opts<never>(), this.args[0] ?? '');
      });
  const inRepository = (command: Command): Command =>
    command.option('--repo-root <folder>', "for this checkout's repository alone");
  const scoped = (command: Command): Command =>
    inRepository(command)
      .option('--scope-type <type>', 'all, project or repo (default: repo with --repo-root, else project)', scopeType)
      .option('--scope-id <id>', "the project, or the repository's remote");
  // The two hidden options are accepted and ignored, since the server takes the name from the token.
  const withReason = (command: Command): Command =>
    command
      .option('--reason <text>', 'why')
      .addOption(new Option('--updated-by <name>').hideHelp())
      .addOption(new Option('--reviewer <name>').hideHelp());
  const setting = (usage: string, description: string, action: keyof typeof Actions): Command =>
    withReason(scoped(subcommand(usage, description, action))).addOption(
      new Option('--explicit-user-approval', 'a person has agreed; without it, an approval is filed').hideHelp(
        action !== 'enable',
      ),
    );
  const paged = (command: Command): Command => command.addOption(limitOption(20)).addOption(cursorOption());
  const listing = (
    usage: string,
    description: string,
    action: keyof typeof Actions,
    statuses: readonly string[],
  ): Command =>
    paged(subcommand(usage, description, action))
      .option('--loop-id <loop>')
      .option('--status <status>', oneOf(statuses));
  const starting = (command: Command): Command =>
    withReason(command)
      .option('--dry-run', 'show what would be filed, and file nothing')
      .option('--no-wait', 'do not wait until it ends or needs approval');

  loops.commandsGroup('Settings:');
  inRepository(subcommand('list', 'list the loops, and how each is set here', 'list'));
  inRepository(subcommand('show <loop>', 'show a loop, its settings and who changed them', 'show'));
  setting('enable <loop>', 'let events start a loop', 'enable')
    .option('--mode <mode>', oneOf(LOOP_MODES))
    .option('--cron <expression>', `its schedule, in UTC (default: "${DEFAULT_CRON}")`);
  setting('disable <loop>', 'stop events from starting it', 'disable');
  setting('pause <loop>', 'the same, until some time', 'pause')
    .alias('snooze')
    .requiredOption('--until <time>', 'such as 2030-06-16T09:00:00Z');
  setting('unpause <loop>', 'end a pause now', 'pause');
  setting('budget <loop>', 'limit its runs and tokens, in place of the earlier budget', 'budget')
    .option('--runs <n>', '', wholeNumber)
    .option('--tokens <n>', 'without these, a loop uses no language model', wholeNumber)
    .option('--period <period>', `${oneOf(BUDGET_PERIODS)} (default: day)`)
    .addOption(new Option('--remove', 'remove the budget').conflicts(['runs', 'tokens', 'period']));
  withReason(
    subcommand('global-kill-switch', 'show or set the switch that stops all routed runs', 'killSwitch'),
  ).option('--enabled <true|false>', '', trueOrFalse);

  loops.commandsGroup('Runs:');
  starting(scoped(subcommand('run <loop>', 'run a loop now; it need not be enabled', 'run')))
    .option('--trigger-payload <json>', JSON_OR_FILE)
    .addOption(
      new Option('--issue <number>', 'fetch this issue from GitHub').argParser(wholeNumber).conflicts(['pr', 'ciRun']),
    )
    .addOption(
      new Option('--pr <number>', 'fetch this pull request, with its diff').argParser(wholeNumber).conflicts('ciRun'),
    )
    .addOption(new Option('--log <file>', 'a CI log for the payload, or - for stdin').conflicts('ciRun'))
    .addOption(new Option('--diff <file>', 'a unified diff for the payload, or - for stdin').conflicts('pr'))
    .option('--ci-run <id>', "fetch this workflow run, with its failed jobs' logs", wholeNumber);
  listing('runs', 'list runs, newest first', 'runs', RUN_STATUSES);
  subcommand('inspect <run>', "show a run's timeline and output", 'inspect');
  withReason(subcommand('cancel <run>', 'cancel a run that has not ended', 'cancel'));
  starting(subcommand('replay <run>', 'run it again with its original payload', 'replay'));
  subcommand('feedback <run>', 'say whether a run was of use', 'feedback')
    .requiredOption('--rating <word>', 'such as useful or noisy')
    .option('--note <text>');
  inRepository(subcommand('context-pack <loop>', 'show the context that a run would get, and why', 'contextPack'))
    .option('--run-id <run>', "for this run's payload")
    .option('--from-run', 'the pack that the run did get (default run: the last)')
    .option('--token-budget <n>', 'default: 4000', wholeNumber)
    .option('--limit <n>', 'the most memories (default: 24)', wholeNumber);
  withReason(inRepository(subcommand('trigger <type>', `route an event: ${oneOf(TRIGGER_TYPES.slice(1))}`, 'trigger')))
    .option('--trigger-payload <json>', JSON_OR_FILE)
    .option('--subject <name>', 'events about one subject join one run (default: those with equal payloads)')
    .option('--dedupe-key <key>', 'a second event with this key is ignored')
    .option('--trust <level>', 'lower it to medium or low')
    .option('--dry-run', 'explain each decision, and keep nothing');
  paged(subcommand('triggers', 'list the events that were received', 'triggers'));

  loops.commandsGroup('Review:');
  listing('approvals', 'list approvals, newest first', 'approvals', APPROVAL_STATUSES).option('--run-id <run>');
  withReason(subcommand('approve <approval>', 'approve an action; its run goes on', 'approve')).option(
    '--digest <digest>',
    'refuse if it has been edited since you read it',
  );
  withReason(subcommand('reject <approval>', 'reject an action; its run ends', 'reject'));
  withReason(subcommand('edit-approval <approval>', 'change what would be carried out', 'editApproval')).requiredOption(
    '--proposed-action <json>',
    `the fields to change: ${JSON_OR_FILE}`,
  );
  listing('memory-proposals', "list the loops' memory proposals", 'proposals', PROPOSAL_STATUSES).option(
    '--run-id <run>',
  );
  subcommand('create-memory-proposal', "file a proposal, and list it with a loop's", 'createProposal')
    .requiredOption('--loop-id <loop>')
    .addOption(new Option('--proposal-type <type>').choices(PROPOSAL_TYPES).makeOptionMandatory())
    .requiredOption('--candidate <json>', 'such as {"text": "…", "tags": []} or {"relatedMemoryId": "…"}')
    .option('--target-memory-id <id>', 'the memory to update, deprecate, keep or link')
    .option('--run-id <run>')
    .option('--evidence <json>', 'a list of {memoryId, quote, source}')
    .option('--confidence <0-1>', 'of the memory to add', decimal)
    .option('--risk-notes <text>', 'shown to the reviewer');
  withReason(subcommand('approve-memory-proposal <proposal>', 'apply it', 'approveProposal'));
  withReason(subcommand('reject-memory-proposal <proposal>', 'turn it down; it is not filed again', 'rejectProposal'));
  withReason(subcommand('edit-memory-proposal <proposal>', 'change it while it is pending', 'editProposal'))
    .option('--candidate <json>', 'the fields to change')
    .option('--evidence <json>', 'in place of its evidence')
    .option('--risk-notes <text>', 'in place of its reason');
}
