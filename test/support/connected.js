import { apiOf, shared, uniqueName } from './api.js';
import { deliver, startGitHub } from './github.js';
import { cliFor } from './shell.js';

const started = [];
afterAll(() => started.forEach((github) => github.stop()));

/** Makes a project and connects it to a repository on its own stand-in GitHub. `send` delivers a signed webhook. */
export async function connected(name = `acme/${uniqueName()}`, files = undefined) {
  const server = shared[globalThis.MODE];
  const github = await startGitHub(name, files);
  started.push(github);
  const project = apiOf().project();
  const memory = cliFor(server, { MEMORY_PROJECT: project.slug });
  const { webhookPath, webhookSecret } = await memory.json(['repos', 'connect', github.url, '--with-token'], {
    input: `${github.token}\r\n`,
  });
  const send = (...delivery) => deliver(server.url + webhookPath, webhookSecret, ...delivery);
  const triggers = async () => (await project.get('/loop-triggers?limit=100')).triggers;
  return { github, project, memory, send, triggers, webhookUrl: server.url + webhookPath };
}
