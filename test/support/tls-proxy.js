import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { mustRun, scratchFolder } from './processes.js';

/** Puts mutual TLS in front of a gRPC server on loopback, with a private authority. */
export async function startTlsProxy(address) {
  const cwd = scratchFolder('certificates');
  const make = (name, ...more) =>
    mustRun(
      'openssl',
      `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.crt`
        .split(' ')
        .concat(more),
      { cwd },
    );
  await make('authority');
  await make(
    'own',
    ...'-CA authority.crt -CAkey authority.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost'.split(
      ' ',
    ),
  );
  const [ca, cert, key] = ['authority.crt', 'own.crt', 'own.key'].map((name) => join(cwd, name));
  const options = {
    ca: readFileSync(ca),
    cert: readFileSync(cert),
    key: readFileSync(key),
    requestCert: true,
    ALPNProtocols: ['h2'],
  };
  const server = createServer(options, (socket) =>
    pipeline(socket, connect(address.split(':')[1], '127.0.0.1'), socket, () => {}),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { address: `localhost:${server.address().port}`, ca, cert, key, stop: () => server.close() };
}
