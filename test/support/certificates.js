import { join } from 'node:path';
import { mustRun, scratchFolder } from './processes.js';

/** Makes a private authority and a certificate for these host names, and gives the paths of their files. */
export async function makeCertificates(...hosts) {
  const cwd = scratchFolder('certificates');
  const make = (name, more = '') =>
    mustRun(
      'openssl',
      `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.crt${more}`.split(' '),
      { cwd },
    );
  await make('authority');
  const names = hosts.map((host) => `DNS:${host}`).join(',');
  await make(
    'own',
    ` -CA authority.crt -CAkey authority.key -addext basicConstraints=CA:FALSE -addext subjectAltName=${names}`,
  );
  const [ca, cert, key] = ['authority.crt', 'own.crt', 'own.key'].map((name) => join(cwd, name));
  return { ca, cert, key };
}
