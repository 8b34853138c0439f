export const LOOPBACK_HOSTS = ['localhost', '127.0.0.1', '[::1]'];

export const isLoopback = (url: URL): boolean => LOOPBACK_HOSTS.includes(url.hostname);

/** The host of a URL by which this machine reaches what listens at that address. */
export function reachableHost(address: string): string {
  if (address === '0.0.0.0' || address === '::') return '127.0.0.1';
  return address.includes(':') ? `[${address}]` : address;
}
