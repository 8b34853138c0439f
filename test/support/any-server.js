// These servers suit medium tests that use only the HTTP API. The slow tier runs those again on the built product.
import { apiOf, shared } from './api.js';
import { deploy, IN_TWO } from './deployment.js';
import { startModelEndpoint } from './model-endpoint.js';

const { MODE } = globalThis;
const { useServices } = MODE ? {} : await import('./services.js');

/** Gives a server with the real embedding model and a stand-in language model. Other files may share it. */
export function useSharedServer() {
  if (MODE) return { ...shared[MODE], api: apiOf() };
  let endpoint;
  beforeAll(async () => (endpoint = await startModelEndpoint()));
  const settings = () => ({ DEEPSEEK_API_KEY: 'test-key', DEEPSEEK_BASE_URL: endpoint.url });
  const server = useServices({ model: true, settings });
  afterAll(() => endpoint.stop());
  return server;
}

/** Gives a server with the real embedding model, which the tests may restart with other settings. */
export function useOwnServer() {
  if (!MODE) return useServices({ model: true });
  const server = {};
  let deployment;
  beforeAll(async () => Object.setPrototypeOf(server, (deployment = await deploy(MODE, {}, IN_TWO))));
  afterAll(() => deployment.remove());
  return Object.assign(server, { api: apiOf(server) });
}
