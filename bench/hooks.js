import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI, mustRun } from '../test/support/processes.js';
import { createRepository, writeFiles } from '../test/support/shell.js';
import { locomo, shortTexts, stackOverflow } from './data.js';
import { projectOn } from './project.js';
import { environmentFor, millisecondsOf, percentile } from './timing.js';

const ROUNDS = 21;
/** Lets the delivery that a hook has started end before the next is timed. */
const PAUSE_MS = 700;

/** Measures each event's median time above that of a bare Node process run just before it, in a project of 1,000 memories. */
export async function measureHooks(server, folder) {
  const files = Object.fromEntries(
    Array.from({ length: 200 }, (_, index) => [`src/${index}.ts`, `export const a = ${index};\n`]),
  );
  const cwd = await createRepository({ remote: 'https://example.com/acme/hooks', files });
  const env = environmentFor(server);
  await mustRun(process.execPath, [CLI, 'add', '--file', 'src/0.ts:1-1', 'This constant is read at start-up'], {
    cwd,
    env,
  });
  await projectOn(server, 'hooks').load(
    shortTexts(folder)
      .slice(0, 1000)
      .map((text) => ({ text })),
  );
  writeFiles(cwd, { 'src/1.ts': 'changed' });
  const { questions } = stackOverflow(folder)[0];

  const costs = {};
  for (let round = 0; round < ROUNDS; round++) {
    const events = {
      SessionStart: {},
      UserPromptSubmit: { prompt: questions[round].query },
      'PreToolUse, reading a file with nothing to tell': {
        tool_name: 'Read',
        tool_input: { file_path: join(cwd, `src/${round + 2}.ts`) },
      },
      'PreToolUse, running a command': { tool_name: 'Bash', tool_input: { command: 'npm test' } },
      PreToolUse: { tool_name: 'Edit', tool_input: { file_path: join(cwd, 'src/0.ts') } },
      PostToolUseFailure: {
        tool_name: 'Bash',
        tool_input: { command: 'npm test' },
        error: `Error: ${questions[round + ROUNDS].query}`,
      },
      Stop: {},
      SessionEnd: {},
    };
    for (const [name, fields] of Object.entries(events)) {
      const input = JSON.stringify({
        hook_event_name: name.split(',')[0],
        session_id: `session-${round}`,
        cwd,
        ...fields,
      });
      const bare = await millisecondsOf(() => mustRun(process.execPath, ['-e', '0'], { env }));
      const hook = await millisecondsOf(async () => {
        const { stdout, stderr } = await mustRun(process.execPath, [CLI, 'hook'], { cwd, env, input });
        if (stderr || (name === 'PreToolUse' && !stdout))
          throw new Error(`The ${name} hook did not do its work. ${stderr}`);
      });
      (costs[name] ??= []).push(hook - bare);
      if (/^S/.test(name)) await sleep(PAUSE_MS);
    }
  }
  return Object.fromEntries(Object.entries(costs).map(([name, times]) => [name, percentile(times, 0.5)]));
}

/** Measures how often a prompt gets any memory unasked, and how often the first is one of its own answers. */
export async function measureSuggestions(server, folder) {
  const [{ memories, questions }] = stackOverflow(folder);
  const orphaned = questions.filter((_, index) => index % 4 === 0);
  const removed = new Set(orphaned.flatMap(({ wanted }) => wanted));
  const project = projectOn(server, 'suggestions');
  await project.load(memories.filter(({ externalId }) => !removed.has(externalId)));
  async function outcomes(asked) {
    const told = [];
    for (const { query, wanted } of asked) {
      const [first] = await project.suggest(query);
      if (first) told.push(wanted.includes(first.externalId));
    }
    return { share: told.length / asked.length, right: told.filter(Boolean).length / told.length };
  }
  const answerable = await outcomes(questions.filter((question) => !orphaned.includes(question)));
  return {
    answerable: answerable.share,
    firstIsItsAnswer: answerable.right,
    answersRemoved: (await outcomes(orphaned)).share,
    offTopic: (await outcomes(locomo(folder)[0].questions)).share,
  };
}
