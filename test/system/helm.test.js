import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { describeIn } from '../support/api.js';
import { ROOT, run, scratchFolder } from '../support/processes.js';
import { findProgram } from '../support/programs.js';

// The slow tier installs the chart on a real API server.
describeIn('cluster', 'the Helm chart, rendered', () => {
  let program;
  beforeAll(async () => (program = await findProgram('helm')), 600_000);

  const render = (values = {}) =>
    run(program, ['template', 'kept', join(ROOT, 'helm'), '--namespace', 'trial', '--values', '-'], {
      input: JSON.stringify(values),
      env: { HOME: scratchFolder() },
    });

  test('has a deployment for each service', async () => {
    const { stdout, ...ending } = await render();
    expect(ending).toEqual({ code: 0, stderr: '' });
    const deployments = parseAllDocuments(stdout)
      .map((document) => document.toJS())
      .filter((manifest) => manifest?.kind === 'Deployment');
    expect(deployments.map(({ metadata }) => metadata.name).sort()).toEqual(
      ['agents', 'evals', 'loops', 'mcp-gateway', 'memory'].map((service) => `kept-${service}`),
    );
  });

  test("mounts Postgres's authority in every pod that connects to it", async () => {
    const values = {
      existingSecret: 'own',
      postgres: { bundled: false, caSecret: 'authority' },
      tools: { enabled: true },
    };
    const pods = parseAllDocuments((await render(values)).stdout)
      .map((document) => document.toJS()?.spec?.template?.spec)
      .filter((pod) => pod?.containers[0].env?.some(({ name }) => name === 'DATABASE_URL'));
    expect(pods).toHaveLength(7);
    for (const { volumes, containers } of pods) {
      expect(volumes.find(({ name }) => name === 'postgres').secret.secretName).toBe('authority');
      expect(containers[0].volumeMounts).toContainEqual({ name: 'postgres', mountPath: '/postgres', readOnly: true });
    }
  });

  test.each([
    [{ postgres: { bundled: false } }, 'needs existingSecret'],
    [{ settings: { DEEPSEEK_API_KEY: 'x' } }, 'is a secret'],
    [{ ingress: { enabled: true } }, 'Set ingress.host'],
    [{ services: { memory: { replica: 3 } } }, 'replica'],
  ])('refuses %j', async (values, message) => {
    expect(await render(values)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(message),
    });
  });

  const read = (path) => readFileSync(join(ROOT, path), 'utf8');
  const { version } = JSON.parse(read('package.json'));

  test('has the version of the package', () => {
    expect(read('helm/Chart.yaml')).toContain(`appVersion: ${version}\n`);
  });

  test('uses the same images as Compose', () => {
    const images = (path) =>
      [...read(path).matchAll(/^ +image: (\S+)$/gm)].map(([, name]) => name).filter((name) => name !== "''");
    expect(images('docker-compose.yml')).toEqual([`team-memory:${version}`, ...images('helm/values.yaml')]);
  });
});
