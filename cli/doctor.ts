import { existsSync, readdirSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { git, rootOf } from '#checkout/git';
import { remoteOf } from '#checkout/identity';
import type { Client } from '#contracts/client';
import { DISK_RESERVE_BYTES } from '#contracts/disk-full';
import { HOME_FILES } from '#contracts/embedded';
import { messageOf, unless } from '#contracts/errors';
import { describeBytes } from '#contracts/limits';
import { remoteUrl } from './connection/connect.ts';
import { loadServer } from './connection/embedded.ts';
import { homeFolder } from './connection/home.ts';
import { EXIT_CODES } from './exit-codes.ts';
import { describeModel } from './render/embeddings.ts';
import { counted, plain, styled } from './render/terminal.ts';
import type { Session } from './session.ts';
import { checkAgent, connectedAgents, type Finding } from './setup/check-agents.ts';

const LOW_DISK_BYTES = 500 * 2 ** 20;
const COLOURS = { ok: 'green', warn: 'yellow', fail: 'red' } as const;

export async function doctor(session: Session): Promise<void> {
  const checks: { name: string; status: Finding[0]; message: string }[] = [];
  async function check(name: string, examine: () => Finding | Promise<Finding>): Promise<boolean> {
    const [status, message] = await Promise.resolve()
      .then(examine)
      .catch((error: unknown): Finding => ['fail', messageOf(error)]);
    checks.push({ name, status, message });
    return status !== 'fail';
  }

  await check('git', async () => {
    const version = await git(process.cwd(), '--version');
    return version
      ? ['ok', version.trim()]
      : ['warn', 'git is not on PATH, so every folder shares the project "default". Install git.'];
  });
  const root = await rootOf(process.cwd()).catch(() => null);
  if (root) await check('hooks', () => checkHooks(root));
  const isEmbedded = !remoteUrl();
  const mayStart = !isEmbedded || (await check('settings', checkSettings));
  const isUp = mayStart && (await check('server', () => checkServer(session)));
  if (isEmbedded && existsSync(homeFolder())) await check('store', checkStore);
  if (isUp) {
    const client = await session.client();
    await check('project', async () => checkProject(client, await session.project()));
    await check('embeddings', async () => checkEmbeddings(client, await session.project()));
    await check('events', () => checkEvents(client));
    await check('language model', async () => [
      'ok',
      (await client.capabilities({})).features.languageModel.model ?? 'none is configured; only --llm needs one',
    ]);
  }

  const ok = checks.every(({ status }) => status !== 'fail');
  session.print({ ok, checks }, () =>
    checks
      .map(({ name, status, message }) => `${styled(COLOURS[status], status.padEnd(4))}  ${name}: ${plain(message)}`)
      .join('\n'),
  );
  if (!ok) session.exitCode = EXIT_CODES.failed;
}

async function checkHooks(root: string): Promise<Finding> {
  const repository = (await remoteOf(root))!;
  const findings: Finding[] = [];
  for (const agent of connectedAgents(root, repository)) {
    const [status, message] = await checkAgent(root, repository, agent);
    findings.push([status, status === 'ok' ? `${agent}: ${message}.` : message]);
  }
  if (findings.length === 0) return ['ok', 'no agent is connected here; "memory setup" does that'];
  const worst = (['fail', 'warn', 'ok'] as const).find((wanted) => findings.some(([status]) => status === wanted))!;
  return [worst, findings.map(([, message]) => message).join(' ')];
}

async function checkSettings(): Promise<Finding> {
  const warnings = (await loadServer()).checkSettings(homeFolder());
  return warnings.length > 0 ? ['warn', warnings.join(' ')] : ['ok', 'valid'];
}

async function checkServer(session: Session): Promise<Finding> {
  const { url, client } = await session.connection();
  const [{ version, features }, { person, kind }] = await Promise.all([client.capabilities({}), client.whoAmI({})]);
  if (!features.memory.available) return ['fail', features.memory.reason ?? 'the memory service is unavailable'];
  return ['ok', `${url}, version ${version}, signed in as ${person} (${kind})`];
}

function checkStore(): Finding {
  const home = homeFolder();
  const { bavail, bsize } = statfsSync(home);
  if (bavail * bsize < DISK_RESERVE_BYTES)
    return [
      'fail',
      `The disk of ${home} is full. Writes are refused until ${describeBytes(DISK_RESERVE_BYTES)} are free. Free some space.`,
    ];
  if (bavail * bsize < LOW_DISK_BYTES)
    return ['warn', `Only ${describeBytes(bavail * bsize)} are free for ${home}. Make room before writes fail.`];
  const folder = join(home, HOME_FILES.snapshots);
  const latest = existsSync(folder)
    ? readdirSync(folder)
        .filter((name) => /^\d/.test(name))
        .sort()
        .at(-1)
    : undefined;
  return ['ok', `${home}, ${latest ? `last snapshot ${latest}` : 'no snapshot yet'}`];
}

async function checkProject(client: Client, project: string): Promise<Finding> {
  const status = await client.projectStatus({ project });
  if (status.errorsLastDay > 0)
    return [
      'warn',
      `${status.project}: ${counted(status.errorsLastDay, 'error')} in the last day. See "memory activity --errors".`,
    ];
  return [
    'ok',
    `${status.project}, ${status.exists ? `${status.activeMemories} active` : 'which the first write will make'}`,
  ];
}

export async function checkEvents(client: Client): Promise<Finding> {
  const { failed } = (await client.listFailedEvents({}).catch(unless('not_found'))) ?? {};
  if (!failed) return ['warn', 'This server does not report events that have failed. Upgrade it.'];
  if (failed.length === 0) return ['ok', 'none has failed'];
  const counts = failed.map(({ consumer, type, state, count }) => `${count} ${state} (${type} for ${consumer})`);
  return failed.some(({ state }) => state === 'parked')
    ? [
        'fail',
        `${counts.join(', ')}. The server's log has the cause. Fix that, then restart the server to try them again.`,
      ]
    : ['warn', `${counts.join(', ')}. The server's log has the cause.`];
}

async function checkEmbeddings(client: Client, project: string): Promise<Finding> {
  // The search is a probe: it waits for a model that is loading, and detects one that has stopped working.
  await client.searchProjects({ query: 'doctor', mode: 'semantic', projects: [] });
  const { model, pending } = (await client.projectStatus({ project })).indexing;
  if (model.state === 'ready') return ['ok', `${describeModel(model)}, ${pending} waiting`];
  return ['warn', `Searches go by keyword only: ${describeModel(model)}.`];
}
