import { createClient, readReply } from '#contracts/client';
import { BROWSER_SESSION_PATH, CONSENT_START_PATH, CSRF_HEADER } from '#contracts/dashboard';
import { ProblemError } from '#contracts/errors';
import { offersSingleSignOn, RESOURCE_METADATA_PATH } from '#contracts/sign-in';

const CSRF_KEY = 'memory-csrf-token';

export const hasSession = (): boolean => localStorage.getItem(CSRF_KEY) !== null;

export function request(path: string, options: RequestInit = {}): Promise<Response> {
  return fetch(path, { ...options, headers: { [CSRF_HEADER]: localStorage.getItem(CSRF_KEY) ?? 'none' } }).catch(() => {
    throw new ProblemError(
      'unavailable',
      'The server cannot be reached. Check that it is running: "memory up --detach" starts your own.',
    );
  });
}

async function exchange(path: string, options: RequestInit): Promise<{ status: number; body: string }> {
  const response = await request(path, options);
  return { status: response.status, body: await response.text() };
}

export const client = createClient(({ path, ...options }) => exchange(path, options));

export const hasSingleSignOn = async (): Promise<boolean> =>
  offersSingleSignOn(readReply(await exchange(RESOURCE_METADATA_PATH, {})));

export async function signIn(secret: { code: string } | { token: string }): Promise<void> {
  const reply = readReply(await exchange(BROWSER_SESSION_PATH, { method: 'POST', body: JSON.stringify(secret) }));
  localStorage.setItem(CSRF_KEY, (reply as { csrfToken: string }).csrfToken);
}

export async function signOut(): Promise<void> {
  const reply = await exchange(BROWSER_SESSION_PATH, { method: 'DELETE' });
  if (reply.status >= 500) readReply(reply);
  forgetSession();
}

export function forgetSession(): void {
  localStorage.removeItem(CSRF_KEY);
  location.reload();
}

/** Binds a consent link to this browser, if it belongs to the signed-in person, and goes to the first service. */
export async function startConsent(link: string): Promise<void> {
  const reply = readReply(await exchange(CONSENT_START_PATH, { method: 'POST', body: JSON.stringify({ link }) }));
  const { url } = reply as { url: string };
  if (/^https?:/.test(url)) location.assign(url);
}
