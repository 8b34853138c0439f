import { messageOf } from '#contracts/errors';
import { checkSuite, type Check } from '#engine/suite/checks';
import { loadSuite, type Suite } from '#engine/suite/suite';
import { EXIT_CODES } from '../exit-codes.ts';
import type { Session } from '../session.ts';
import { describeChecks } from './render.ts';
import { requireRightToDeleteProjects } from './temporary-project.ts';

export async function doctor(session: Session, path: string): Promise<void> {
  const checks: Check[] = [];
  const suite = await loadSuite(path).catch((error: unknown) => {
    checks.push({ name: 'suite.load', status: 'fail', message: messageOf(error) });
  });
  if (suite) checks.push(...checkSuite(suite), ...(await checkServer(session, suite)));
  const ok = checks.every(({ status }) => status !== 'fail');
  if (!ok) session.exitCode = EXIT_CODES.failed;
  session.print({ ok, suite: suite?.manifest.name ?? null, checks }, () => describeChecks(checks));
}

async function checkServer(session: Session, suite: Suite): Promise<Check[]> {
  const health = await probe('backend.health', 'fail', async () => {
    const { url, client } = await session.connection();
    const { version, features } = await client.capabilities({});
    if (!features.memory.available) throw new Error(features.memory.reason);
    return `version ${version} at ${url}`;
  });
  if (health.status === 'fail') return [health];
  const { client, project } = await session.open();
  const others = await Promise.all([
    probe('backend.embedding', 'warn', async () => {
      const { available, model = 'available', reason } = (await client.capabilities({})).features.semanticSearch;
      if (!available) throw new Error(`Not ready (${reason}). A run waits while the model downloads or loads.`);
      return model;
    }),
    probe('backend.memories', 'fail', async () => {
      if (suite.memories)
        return requireRightToDeleteProjects(client).then(() => 'this token may make a throw-away project');
      const asked = session.options.project ?? suite.manifest.project ?? project;
      const { project: slug, activeMemories } = await client.projectStatus({ project: asked });
      return `${activeMemories} in project ${slug}`;
    }),
    probe('backend.evals', 'warn', async () => {
      await client.listEvalRuns({ project, limit: 1 });
      return 'the evals service answers';
    }),
  ]);
  return [health, ...others];
}

function probe(name: string, onFailure: Check['status'], look: () => Promise<string>): Promise<Check> {
  return look().then(
    (message): Check => ({ name, status: 'ok', message }),
    (error: unknown) => ({ name, status: onFailure, message: messageOf(error) }),
  );
}
