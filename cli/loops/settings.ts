import type { Loop } from '#contracts';
import { usageError } from '../exit-codes.ts';
import { note, warn } from '../render/notes.ts';
import { fields, plain, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { connectOwnCheckout } from './checkout.ts';
import { openScope, type ScopeOptions } from './options.ts';
import { renderApproval, renderAudit, renderLoop, stateOf } from './render.ts';

async function openChange(session: Session, options: ScopeOptions, loop: string) {
  const { client, project, repository } = await openScope(session, options);
  const { scopeType: scope, reason } = options;
  const isNamed = session.namedProject() !== undefined || (options.scopeId !== undefined && !repository);
  if (isNamed && !(await client.projectStatus({ project })).exists)
    warn(plain(`There is no project ${project} yet, so this makes it. If you meant another, see "memory projects".`));
  return {
    client,
    change: { project, loop, scope, reason, repository: scope && scope !== 'repository' ? undefined : repository },
  };
}

const printLoop = (session: Session, loop: Loop): void => session.print(loop, () => renderLoop(loop));

export async function list(session: Session, options: ScopeOptions): Promise<void> {
  const { client, ...place } = await openScope(session, options);
  const reply = await client.listLoops(place);
  const rows = reply.loops.map((loop) => [
    loop.id,
    stateOf(loop),
    loop.settings.mode,
    loop.riskLevel,
    loop.triggers.join(', '),
  ]);
  session.print(reply, () => table(['loop', 'state', 'mode', 'risk', 'triggers'], rows));
}

export async function show(session: Session, options: ScopeOptions, name: string): Promise<void> {
  const { client, ...place } = await openScope(session, options);
  const loop = await client.getLoop({ ...place, loop: name });
  session.print(loop, () => renderLoop(loop) + renderAudit(loop.audit));
}

export async function enable(
  session: Session,
  options: ScopeOptions & { mode?: string; cron?: string; explicitUserApproval?: boolean },
  name: string,
): Promise<void> {
  const { client, change } = await openChange(session, options, name);
  const { mode, cron, explicitUserApproval } = options;
  await connectOwnCheckout(session, change.project, options.repoRoot);
  const loop = await client.enableLoop({ ...change, mode, cron, explicitUserApproval });
  const { approval } = loop;
  session.print(loop, () => (approval ? renderApproval(approval) : renderLoop(loop)));
  if (approval)
    note(`Nothing has changed yet. A person with the operator role must run: memory loops approve ${approval.id}`);
}

export async function disable(session: Session, options: ScopeOptions, name: string): Promise<void> {
  const { client, change } = await openChange(session, options, name);
  const loop = await client.disableLoop(change);
  printLoop(session, loop);
  if (loop.settings.enabled)
    note('A setting for this project or repository still enables the loop. Disable it there too, with --scope-type.');
  for (const remote of loop.enabledRepositories)
    note(plain(`It still runs for ${remote}. To end that too, add: --scope-type repo --scope-id ${remote}`));
}

export async function pause(session: Session, options: ScopeOptions & { until?: string }, name: string): Promise<void> {
  const { client, change } = await openChange(session, options, name);
  printLoop(session, await client.pauseLoop({ ...change, until: options.until ?? null }));
}

export async function budget(
  session: Session,
  options: ScopeOptions & { runs?: number; tokens?: number; period?: string; remove?: boolean },
  name: string,
): Promise<void> {
  const { runs, tokens, period, remove } = options;
  if (runs === undefined && tokens === undefined && !remove)
    throw usageError('Give --runs or --tokens, or --remove. "memory loops show" tells what is left of a budget.');
  const { client, change } = await openChange(session, options, name);
  printLoop(session, await client.budgetLoop({ ...change, runs, tokens, period }));
}

export async function killSwitch(
  session: Session,
  { enabled, reason }: { enabled?: boolean; reason?: string },
): Promise<void> {
  const client = await session.client();
  const state = await (enabled === undefined ? client.getKillSwitch({}) : client.setKillSwitch({ enabled, reason }));
  session.print(
    state,
    () => fields({ 'kill switch': state.enabled ? 'on: only manual runs go on' : 'off' }) + renderAudit(state.audit),
  );
}
