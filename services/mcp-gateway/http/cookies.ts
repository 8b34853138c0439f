import { parseCookie, stringifySetCookie } from 'cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';

/** Returns undefined for an empty cookie too, since that is how one is cleared. */
export function cookieOf({ headers }: Pick<FastifyRequest, 'headers'>, name: string): string | undefined {
  return parseCookie(headers.cookie ?? '')[name] || undefined;
}

export function setCookie(
  reply: FastifyReply,
  name: string,
  value: string,
  { seconds, sameSite, isSecure }: { seconds: number; sameSite: 'Strict' | 'Lax'; isSecure: boolean },
): void {
  reply.header(
    'set-cookie',
    stringifySetCookie({
      name,
      value,
      path: '/',
      maxAge: seconds,
      httpOnly: true,
      sameSite: sameSite === 'Strict' ? 'strict' : 'lax',
      secure: isSecure,
    }),
  );
}
