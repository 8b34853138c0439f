import type { NamedPattern } from './patterns.ts';

/** The default ports of SSH, HTTP, git and Bitbucket Server are dropped, since they do not tell two servers apart. */
const USUAL_PORTS = ['22', '80', '443', '9418', '7990', '7999'];

/** Some hosts give one repository several addresses. Each entry rewrites one of them as the usual one. */
export const SAME_REPOSITORY: [...spelling: NamedPattern, usual: string][] = [
  [
    'another name of the host',
    'ssh.github.com/acme/web',
    /^(?:ssh|altssh|www)\.(github\.com|gitlab\.com|bitbucket\.org)\//,
    '$1/',
  ],
  [
    'Azure DevOps over SSH',
    'ssh.dev.azure.com/v3/acme/shop/web',
    /^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com\/v3\/([^/]+\/[^/]+)\//,
    'dev.azure.com/$1/_git/',
  ],
  [
    'Azure DevOps under its earlier domain',
    'acme.visualstudio.com/shop/_git/web',
    /^([^./]+)\.visualstudio\.com\/(?:defaultcollection\/)?(?=(?:[^/]+\/)?_git\/)/,
    'dev.azure.com/$1/',
  ],
  [
    "Azure DevOps, for a repository with its project's name",
    'dev.azure.com/acme/_git/shop',
    /^(dev\.azure\.com\/[^/]+)\/_git\/([^/]+)$/,
    '$1/$2/_git/$2',
  ],
  // On GitLab, "scm" would be a group.
  [
    'Bitbucket Server over HTTP',
    'git.example.com/scm/shop/web',
    /^(?!gitlab\.)([^/]+)\/(?:bitbucket\/|stash\/)?scm\/([^/]+\/[^/]+)$/,
    '$1/$2',
  ],
];

/** Captures the host, the port and the path of `host:2222/acme/web`. */
const WITH_PORT = /^([^/]*):(\d*)(\/.*|)$/s;
/** Captures the same of `host:acme/web` or `[::1]/acme/web`, where the port is empty. */
const WITHOUT_PORT = /^(\[[^\]/]*\]|[^/:]*)()(.*)$/s;

function partsOf(url: string): { host: string; port?: string; path: string } {
  const address = url.trim().toLowerCase();
  const scheme = /^[a-z][a-z0-9+.-]*:\/\//.exec(address)?.[0] ?? '';
  const rest = address.slice(scheme.length).replace(/(?:\.git)?\/*$/, '');
  const withoutUser = rest.replace(/^[^/]*@/, '');
  // In scp's form, `user@host:1234/shop`, digits after the colon are a folder.
  const isScp = !scheme && withoutUser !== rest;
  const [, host, port, path] = (!isScp && WITH_PORT.exec(withoutUser)) || WITHOUT_PORT.exec(withoutUser)!;
  return { host: host!, port: port || undefined, path: path!.replace(/^:\/?/, '/') };
}

/** `git@GitHub.com:Acme/Web.git` and `https://user@github.com/acme/web/` are both `github.com/acme/web`. */
export function normaliseRemote(url: string): string {
  const { host, port, path } = partsOf(url);
  const plain = `${host}${port && !USUAL_PORTS.includes(port) ? `:${port}` : ''}${path}`;
  return SAME_REPOSITORY.reduce((remote, [, , spelling, usual]) => remote.replace(spelling, usual), plain);
}

/** The name that release 0.1.0 stored for this address: as it is spelt, and without any port. */
export function releasedSpelling(url: string): string {
  const { host, path } = partsOf(url);
  return host + path;
}
