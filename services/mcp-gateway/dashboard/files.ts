import { fileURLToPath } from 'node:url';
import send from '@fastify/send';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance } from 'fastify';
import { DASHBOARD_PATH } from '#contracts/dashboard';

/** The build puts the dashboard beside the server's own folder. */
const FOLDER = fileURLToPath(new URL('../web', import.meta.url));
const POLICY = [
  "default-src 'none'",
  ...['script-src', 'style-src', 'connect-src', 'form-action'].map((directive) => `${directive} 'self'`),
  "img-src 'self' data:",
  "base-uri 'none'",
  "frame-ancestors 'none'",
].join('; ');

/** These routes serve no project's data, so they need no token. */
export const DASHBOARD_ROUTES = ['/', DASHBOARD_PATH, `${DASHBOARD_PATH}/*`, '/favicon.ico'] as const;

@Injectable()
export class DashboardFiles implements OnModuleInit {
  constructor(private readonly host: HttpAdapterHost) {}

  onModuleInit(): void {
    const fastify = this.host.httpAdapter.getInstance<FastifyInstance>();
    const [root, bare, files, icon] = DASHBOARD_ROUTES;
    // A browser asks for this beside any plain-text page, and a refusal would count as a failed sign-in.
    fastify.get(icon, (_request, reply) => reply.status(204).send());
    for (const route of [root, bare]) fastify.get(route, (_request, reply) => reply.redirect(`${DASHBOARD_PATH}/`));
    fastify.get(files, async (request, reply) => {
      const given = request.url.slice(DASHBOARD_PATH.length).split('?')[0]!;
      const path = /\.\w+$|\/$/.test(given) ? given : `${given}/`;
      const isNamedByContent = path.startsWith('/_next/static/');
      const found = await send(request.raw, path, {
        root: FOLDER,
        ...(isNamedByContent && { immutable: true, maxAge: '1y' }),
      });
      const { headers, stream } =
        found.type === 'file'
          ? found
          : await send(request.raw, '/404.html', { root: FOLDER, etag: false, lastModified: false });
      return reply
        .status(found.type === 'file' ? found.statusCode : 404)
        .headers({ ...headers, 'content-security-policy': POLICY, 'referrer-policy': 'same-origin' })
        .send(stream);
    });
  }
}
