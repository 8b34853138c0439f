import { jest } from '@jest/globals';
import { Database } from '#platform/database/database';
import { Erasure } from '../../services/loops/runs/erasure.ts';
import { runsWithOutput } from '../../services/loops/runs/history.ts';
import { Runs } from '../../services/loops/runs/runs.ts';
import { Dispatcher } from '../../services/loops/temporal/dispatcher.ts';
import { Temporal } from '../../services/loops/temporal/temporal.ts';
import { loopOf } from '../support/loops.js';
import { useServices } from '../support/services.js';

const server = useServices({ services: ['memory', 'loops', 'mcp-gateway'] });
const { api, sql } = server;

// Without Temporal, a run stays queued until a test ends it.
beforeAll(() => {
  for (const call of ['wake', 'cancel']) jest.spyOn(server.get(Dispatcher), call).mockResolvedValue();
  jest.spyOn(server.get(Temporal), 'requireUsable').mockReturnValue();
});

async function newLoop() {
  const project = api.project();
  await project.add('Deploys go out on Tuesdays');
  const loop = loopOf(project);
  return { ...loop, project, queue: (options) => loop.run({ wait: false, ...options }) };
}

test("a run finds its loop's other runs by their output, without dry runs", async () => {
  const { queue } = await newLoop();
  const [alike, different, dry, asking] = [await queue(), await queue(), await queue({ dryRun: true }), await queue()];
  const output = { signature: 'a', repository: null, report: 'It failed.' };
  await sql('UPDATE loops.runs SET output = $2 WHERE id = ANY ($1)', [[alike.id, dry.id, asking.id], output]);
  await sql('UPDATE loops.runs SET output = $2 WHERE id = $1', [different.id, { ...output, signature: 'b' }]);
  const { projectId, record } = await server.get(Runs).byId(asking.id);
  const found = await runsWithOutput(server.get(Database), projectId, record, { signature: 'a', repository: null }, 10);
  expect(found).toEqual([{ id: alike.id, createdAt: alike.createdAt, output }]);
});

test('an old run is dropped only once it has ended', async () => {
  const { queue, runs } = await newLoop();
  const [old, unfinished, recent] = [await queue(), await queue(), await queue()];
  for (const { id } of [old, recent]) await api.post(`/v1/loops/runs/${id}/cancel`, {});
  await sql(`UPDATE loops.runs SET created_at = '2000-01-01' WHERE id = ANY ($1)`, [[old.id, unfinished.id]]);
  await server.get(Erasure).deleteOldRuns();
  expect((await runs()).map(({ id }) => id)).toEqual([recent.id, unfinished.id]);
});

test('an approval is read as the first release stored it, without a failure', async () => {
  const { approval } = await (await newLoop()).enable({ explicitUserApproval: false });
  await sql(`UPDATE loops.approvals SET record = record - 'failure' WHERE id = $1`, [approval.id]);
  expect(await api.get(`/v1/loops/approvals/${approval.id}`)).toEqual(approval);
});
