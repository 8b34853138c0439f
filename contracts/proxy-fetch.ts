import type { Dispatcher } from 'undici';
import { proxyFor } from './proxy.ts';

/** Makes the global `fetch` obey the proxy variables. Node's ignores them, and every library here calls it. */
export function proxyGlobalFetch(): void {
  const direct = globalThis.fetch;
  const agents = new Map<string, Dispatcher>();
  globalThis.fetch = async (target, options) => {
    const proxy = proxyFor(target instanceof Request ? target.url : String(target));
    if (!proxy) return direct(target, options);
    // An agent works only with the `fetch` of its own undici release, and Node's built-in release varies.
    const undici = await import('./undici.ts');
    if (!agents.has(proxy)) agents.set(proxy, new undici.ProxyAgent(proxy));
    const request = new Request(target, options);
    return undici.fetch(request.url, {
      method: request.method,
      headers: [...request.headers],
      body: request.body && (await request.arrayBuffer()),
      redirect: request.redirect,
      signal: options?.signal ?? request.signal,
      dispatcher: agents.get(proxy),
    });
  };
}
