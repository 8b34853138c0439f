import { getProxyForUrl } from 'proxy-from-env';

const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;

/**
 * Returns the proxy by `HTTPS_PROXY` and `NO_PROXY`. Plain HTTP is used only inside a machine or a cluster, so it is
 * never proxied.
 */
export function proxyFor(url: string): string | undefined {
  if (!url.startsWith('https:') || LOOPBACK.test(new URL(url).hostname)) return undefined;
  const proxy = getProxyForUrl(url);
  // A proxy that is named without a scheme speaks plain HTTP, as curl and git assume.
  const isBare = !Object.values(process.env).includes(proxy);
  return (isBare ? proxy.replace(/^https:/, 'http:') : proxy) || undefined;
}
