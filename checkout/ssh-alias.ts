import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const SSH_URL = /^ssh:\/\/(?:[^/]*@)?(?<host>[^/:]+)(?::(?<port>\d+))?\/(?<path>.*)$/i;
const SCP_FORM = /^(?:[^/]*@)?(?<host>[^/:]+):(?!\/\/)(?<path>.*)$/;
/** This tells a real host from an alias such as `work` or `github.com-work`. */
const DOMAIN = /\.[a-z]{2,}$/i;
const CODE_HOST = /(?:^|\.)(?:github\.com|gitlab\.com|bitbucket\.org|dev\.azure\.com)$/i;

/** Resolves a host alias from `~/.ssh/config`. An address without an alias keeps its host. */
export async function withoutSshAlias(url: string): Promise<string> {
  const { host, port, path } = (SSH_URL.exec(url) ?? SCP_FORM.exec(url))?.groups ?? {};
  if (!host) return url;
  const address = (name: string, onPort = '22'): string =>
    `ssh://${name}:${port ?? onPort}/${path!.replace(/^\//, '')}`;
  const config = join(homedir(), '.ssh/config');
  if (/^(?:github|gitlab)\.com$/i.test(host) || !existsSync(config)) return address(host);
  const { stdout } = await promisify(execFile)('ssh', ['-G', '-F', config, '--', host], { timeout: 1000 }).catch(
    () => ({ stdout: '' }),
  );
  const setting = (name: string): string | undefined => new RegExp(`^${name} (.+)$`, 'm').exec(stdout)?.[1]?.trim();
  const real = setting('hostname') ?? host;
  // A real name that one person routes through a tunnel or a proxy must stay the name that colleagues use.
  const isAlias = CODE_HOST.test(real) || (!DOMAIN.test(host) && DOMAIN.test(real));
  return isAlias ? address(real, setting('port')) : address(host);
}
