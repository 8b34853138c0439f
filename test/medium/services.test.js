import { Spaces } from '../../services/memory/spaces/spaces.ts';
import { eventually } from '../support/processes.js';
import { useServices } from '../support/services.js';
import { entriesOf, finishSession } from '../support/transcripts.js';

describe('the memory service alone', () => {
  const server = useServices({ services: ['memory'] });

  test('keeps what it stored through a restart', async () => {
    const project = await server.call('resolveProject', { reference: 'shop', create: true });
    const { id } = await server.call('addMemory', { text: 'Deploys go out on Tuesdays' }, { project });
    await server.restart();
    expect((await server.call('search', { query: 'deploys' }, { project })).results).toMatchObject([{ id }]);
    expect(await server.sql('SELECT slug FROM memory.projects WHERE id = $1', [project.id])).toEqual([
      { slug: 'shop' },
    ]);
  });

  test('runs no model unless a test asks for one', () => {
    expect(server.get(Spaces).isOff).toBe(true);
  });
});

describe('memory, agents and the gateway', () => {
  const { api, sql } = useServices({ services: ['memory', 'agents', 'mcp-gateway'] });

  test("a deleted project's sessions are erased by the event", async () => {
    const project = api.project();
    await project.add('Deploys go out on Tuesdays');
    await finishSession(project, 'a', entriesOf('Fix the build'));
    expect(await sql('SELECT FROM agents.sessions')).toHaveLength(1);
    await project.delete(`?confirm=${project.slug}`);
    await eventually(async () => (await sql('SELECT FROM agents.sessions')).length === 0);
  });
});
