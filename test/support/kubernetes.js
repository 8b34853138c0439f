import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { eventually, freePort, scratchFolder, start, stop } from './processes.js';
import { findProgram } from './programs.js';
import { writeFiles } from './shell.js';

/** Starts a real API server on etcd. It validates, admits and stores objects, but has no kubelet to run a pod. */
export async function startKubernetes() {
  const [cwd, token] = [scratchFolder('kubernetes'), randomBytes(16).toString('hex')];
  const [store, peers, port] = [
    `http://127.0.0.1:${await freePort()}`,
    `http://127.0.0.1:${await freePort()}`,
    await freePort(),
  ];
  const [server, authority] = [`https://127.0.0.1:${port}`, join(cwd, 'certificates/apiserver.crt')];
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFiles(cwd, {
    'accounts.key': privateKey.export({ type: 'sec1', format: 'pem' }),
    'tokens.csv': `${token},admin,admin,system:masters\n`,
    config: JSON.stringify({
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'test',
      users: [{ name: 'admin', user: { token } }],
      clusters: [{ name: 'test', cluster: { server, 'certificate-authority': authority } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'admin' } }],
    }),
  });
  const launch = async (name, options) =>
    start(
      await findProgram(name),
      Object.entries(options).map(([option, value]) => `--${option}=${value}`),
      { cwd },
    );
  const etcd = await launch('etcd', {
    'listen-client-urls': store,
    'advertise-client-urls': store,
    'listen-peer-urls': peers,
    'initial-advertise-peer-urls': peers,
    'initial-cluster': `default=${peers}`,
  });
  const apiServer = await launch('kube-apiserver', {
    'etcd-servers': store,
    'bind-address': '127.0.0.1',
    'secure-port': port,
    'cert-dir': 'certificates',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'service-cluster-ip-range': '10.96.0.0/24',
    'service-account-key-file': 'accounts.key',
    'service-account-signing-key-file': 'accounts.key',
    'service-account-issuer': server,
    'token-auth-file': 'tokens.csv',
    // The controller that makes each namespace's account does not run.
    'disable-admission-plugins': 'ServiceAccount',
  });

  async function call(path, body) {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const options = { method: body ? 'POST' : 'GET', headers, ca: readFileSync(authority), agent: false };
    const response = await new Promise((resolve, reject) =>
      request(server + path, options, resolve)
        .on('error', reject)
        .end(JSON.stringify(body)),
    );
    const reply = await text(response);
    if (response.statusCode >= 300) throw new Error(reply);
    return reply.startsWith('{') ? JSON.parse(reply) : reply;
  }
  const cluster = {
    call,
    config: join(cwd, 'config'),
    stop: () => Promise.all([apiServer, etcd].map((child) => stop(child, 'SIGKILL'))),
  };
  await eventually(() => {
    if (apiServer.exitCode !== null) throw new Error(apiServer.output.stderr);
    return existsSync(authority) && call('/readyz').catch(() => false);
  }).catch((error) => cluster.stop().then(() => Promise.reject(error)));
  return cluster;
}
