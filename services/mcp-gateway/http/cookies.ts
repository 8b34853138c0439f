import type { FastifyReply, FastifyRequest } from 'fastify';

/** Ours are all letters, digits, dots and dashes. */
export function cookieOf({ headers }: Pick<FastifyRequest, 'headers'>, name: string): string | undefined {
  return new RegExp(`(?:^|; *)${name}=([\\w.-]+)`).exec(headers.cookie ?? '')?.[1];
}

export function setCookie(
  reply: FastifyReply,
  name: string,
  value: string,
  options: { seconds: number; sameSite: 'Strict' | 'Lax'; isSecure: boolean },
): void {
  reply.header(
    'set-cookie',
    `${name}=${value}; Path=/; Max-Age=${options.seconds}; HttpOnly; SameSite=${options.sameSite}${options.isSecure ? '; Secure' : ''}`,
  );
}
