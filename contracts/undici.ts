// This is a separate module, so that a bundle loads undici only behind a proxy.
export { fetch, ProxyAgent } from 'undici';
