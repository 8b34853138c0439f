import { join } from 'node:path';
import { readClusterSettings, readRunnerSettings, readSettings } from '#platform/config';
import { SETTING_NAMES } from '#platform/settings';
import { describeIn } from '../support/api.js';
import { startKubernetes } from '../support/kubernetes.js';
import { ROOT, run, scratchFolder } from '../support/processes.js';
import { findProgram } from '../support/programs.js';

const SERVICES = ['agents', 'evals', 'loops', 'mcp-gateway', 'memory'];
const GROUPS = { secrets: 'api/v1', jobs: 'apis/batch/v1', deployments: 'apis/apps/v1', statefulsets: 'apis/apps/v1' };
Object.assign(GROUPS, {
  horizontalpodautoscalers: 'apis/autoscaling/v2',
  networkpolicies: 'apis/networking.k8s.io/v1',
});

describeIn('cluster', 'the Helm chart', () => {
  let cluster, program;
  beforeAll(async () => {
    program = await findProgram('helm');
    cluster = await startKubernetes();
    for (const name of ['trial', 'team'])
      await cluster.call('/api/v1/namespaces', {
        metadata: { name, labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
      });
  }, 600_000);
  afterAll(() => cluster?.stop());

  const helm = (verb, namespace, values = {}) =>
    run(program, [verb, 'kept', join(ROOT, 'helm'), '--namespace', namespace, '--values', '-'], {
      input: JSON.stringify(values),
      env: { KUBECONFIG: cluster.config, HOME: scratchFolder() },
    });
  const MIGRATION = expect.stringMatching(/^migrate-/);
  const WORKS = { code: 0, stderr: '' };
  async function listed(namespace, kind) {
    const { items } = await cluster.call(`/${GROUPS[kind]}/namespaces/${namespace}/${kind}`);
    return Object.fromEntries(items.map((item) => [item.metadata.name.replace('kept-', ''), item]));
  }

  /** Checks that each pod is admitted as "restricted", and gives its environment as the kubelet would make it. */
  async function environments(namespace) {
    const [secrets, ...kinds] = await Promise.all(
      ['secrets', 'deployments', 'statefulsets', 'jobs'].map((kind) => listed(namespace, kind)),
    );
    const all = {};
    for (const [name, { spec }] of kinds.flatMap(Object.entries)) {
      const claimed = spec.volumeClaimTemplates?.map(({ metadata: { name } }) => ({ name, emptyDir: {} })) ?? [];
      const pod = { ...spec.template.spec, volumes: [...(spec.template.spec.volumes ?? []), ...claimed] };
      await cluster.call(`/api/v1/namespaces/${namespace}/pods?dryRun=All`, { metadata: { name }, spec: pod });
      const env = (all[name] = {});
      for (const { name, value, valueFrom: { secretKeyRef: from } = {} } of pod.containers[0].env ?? []) {
        const stored = from && secrets[from.name.replace('kept-', '')].data[from.key];
        if (from && !stored && !from.optional) throw new Error(`The Secret lacks ${from.key}`);
        if (stored || !from)
          env[name] = from
            ? atob(stored)
            : value.replace(/\$\$|\$\((\w+)\)/g, (_, other) => (other ? env[other] : '$'));
      }
    }
    for (const name of SERVICES) {
      expect(
        Object.keys(all[name]).filter((key) => !SETTING_NAMES.includes(key) && !key.endsWith('_PASSWORD')),
      ).toEqual([]);
      all[name] = { ...all[name], ...readSettings(all[name]), ...readClusterSettings(all[name]) };
    }
    return all;
  }

  describe('when it is installed with its defaults and upgraded', () => {
    const seen = {};
    let first, settings, second, jobs;

    beforeAll(async () => {
      seen.install = await helm('install', 'trial');
      first = await environments('trial');

      settings = { MEMORY_LLM_DAILY_TOKENS: 5_000_000, MEMORY_EMBEDDING_QUERY_PREFIX: '"q": $(DATABASE_URL)\n' };
      seen.upgrade = await helm('upgrade', 'trial', {
        image: { tag: 'next' },
        settings,
        services: { memory: { maxReplicas: 6 } },
      });
      second = await environments('trial');
      jobs = Object.keys(await listed('trial', 'jobs'));
    });

    test('has every service, every store and a migration', () => {
      expect(seen.install).toMatchObject(WORKS);
      expect(Object.keys(first)).toEqual([...SERVICES, 'nats', 'postgres', 'qdrant', 'temporal', MIGRATION]);
    });

    test("gives the services the stores' addresses and passwords", () => {
      expect(first.memory).toMatchObject({
        DATABASE_URL: `postgres://memory:${first.postgres.POSTGRES_PASSWORD}@kept-postgres:5432/memory`,
        QDRANT_URL: 'http://kept-qdrant:6333',
        QDRANT_API_KEY: first.qdrant.QDRANT__SERVICE__API_KEY,
      });
    });

    test('gives the admin token only to the gateway', () => {
      expect(SERVICES.filter((name) => first[name].MEMORY_ADMIN_TOKEN)).toEqual(['mcp-gateway']);
    });

    test('keeps the secrets while it takes the new settings', () => {
      expect(seen.upgrade).toMatchObject(WORKS);
      expect(second.memory).toEqual({ ...first.memory, ...settings });
    });

    test('migrates again in a new job', () => {
      expect(jobs).toEqual([MIGRATION]);
      expect(Object.keys(first)).not.toContain(jobs[0]);
    });

    test('scales a service up to the new number of replicas', async () => {
      expect((await listed('trial', 'horizontalpodautoscalers')).memory.spec).toMatchObject({
        minReplicas: 2,
        maxReplicas: 6,
      });
    });
  });

  describe("when it is installed with a team's own stores", () => {
    const seen = {};
    let stringData, all;

    beforeAll(async () => {
      stringData = {
        MEMORY_ADMIN_TOKEN: 'a'.repeat(32),
        MEMORY_SECRET_KEY: 'k'.repeat(32),
        TEMPORAL_API_KEY: 'key',
      };
      Object.assign(stringData, {
        DATABASE_URL: 'postgres://memory@db.example/memory',
        NATS_URL: 'tls://token@nats.example:4222',
      });
      await cluster.call('/api/v1/namespaces/team/secrets', { metadata: { name: 'ours' }, stringData });
      const own = { bundled: false };
      const values = {
        existingSecret: 'ours',
        postgres: own,
        nats: own,
        qdrant: { ...own, url: 'https://qdrant.example' },
        temporal: { ...own, address: 'temporal.example:7233', caSecret: 'authority', clientSecret: 'client' },
        tools: { enabled: true },
        extraVolumes: [{ name: 'ca', secret: { secretName: 'ca' } }],
        extraVolumeMounts: [{ name: 'ca', mountPath: '/ca' }],
        ingress: { enabled: true, host: 'memory.example.com', tlsSecret: 'certificate', className: 'nginx' },
        networkPolicy: { gatewayFrom: [{ namespaceSelector: { matchLabels: { role: 'ingress' } } }] },
        runner: { enabled: true, image: 'our-runner:1', agent: 'claude', secret: 'agent-key' },
        settings: {
          MEMORY_OIDC_ISSUER: 'https://id.example',
          MEMORY_OIDC_CLIENT_ID: 'memory',
          MEMORY_OIDC_ROLES: 'staff=writer',
        },
      };
      seen.install = await helm('install', 'team', values);
      all = await environments('team');
    });

    test('has none of the bundled stores', () => {
      expect(seen.install).toMatchObject(WORKS);
      expect(Object.keys(all)).toEqual([...SERVICES, 'runner', 'tools', MIGRATION]);
    });

    test("connects the services to the team's stores", () => {
      expect(all.loops).toMatchObject({
        TEMPORAL_TLS: true,
        TEMPORAL_API_KEY: 'key',
        DATABASE_URL: stringData.DATABASE_URL,
      });
    });

    test('takes the public address from the ingress', () => {
      expect(all['mcp-gateway'].MEMORY_PUBLIC_URL).toBe('https://memory.example.com');
    });

    test("gives the runner the gateway's address and no secret", () => {
      expect(readRunnerSettings(all.runner).MEMORY_URL).toBe('http://kept-mcp-gateway:7411');
      expect(Object.keys(stringData).filter((name) => all.runner[name])).toEqual([]);
    });

    test("limits the runner's traffic in both directions", async () => {
      expect((await listed('team', 'networkpolicies')).runner.spec.policyTypes).toEqual(['Ingress', 'Egress']);
    });
  });
});
