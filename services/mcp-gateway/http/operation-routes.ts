import { Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance } from 'fastify';
import { operationNamed, ProblemError, routes, type PublicOperationName } from '#contracts';
import { takesBody } from '#contracts/client';
import { Dispatcher } from '../dispatcher.ts';
import { bodyLimitOf, SMALL_BODY } from './body-limits.ts';
import { inputFieldsOf } from './openapi.ts';

type Query = Record<string, string | string[]>;

/** Registers one HTTP route for each public operation. */
@Injectable()
export class OperationRoutes implements OnModuleInit {
  constructor(
    private readonly host: HttpAdapterHost,
    private readonly dispatcher: Dispatcher,
  ) {}

  onModuleInit(): void {
    const fastify = this.host.httpAdapter.getInstance<FastifyInstance>();
    for (const name of Object.keys(routes) as PublicOperationName[]) {
      const { method, path } = routes[name];
      const fields = takesBody(method) ? {} : inputFieldsOf(name).properties;
      fastify.route<{ Params: Record<string, string>; Querystring: Query }>({
        method,
        url: path.replace(/\{(\w+)\}/g, ':$1'),
        config: {
          body: takesBody(method) ? bodyLimitOf(name) : SMALL_BODY,
          carriesLog: operationNamed(name).carriesLog,
        },
        // Whoever may not call the operation cannot make the gateway read a large body for it.
        preParsing: async ({ headers, caller, params }) => {
          if (headers['transfer-encoding'] || Number(headers['content-length']) > SMALL_BODY.bytes)
            await this.dispatcher.admit(name, caller, params.project);
        },
        handler: async (request, reply) => {
          const { project, ...inPath } = request.params;
          const given = takesBody(method) ? objectBody(request.body) : typedQuery(request.query, fields);
          const output = await this.dispatcher.call(name, { ...given, ...inPath }, request.caller, project);
          return reply.status(statusOf(name, output)).send(output);
        },
      });
    }
  }
}

function statusOf(name: PublicOperationName, output: object): number {
  if ('status' in output && output.status === 'proposed') return 202;
  return name === 'addMemory' && !('duplicate' in output) ? 201 : 200;
}

function objectBody(body: unknown = {}): object {
  if (typeof body === 'object' && body !== null && !Array.isArray(body)) return body;
  throw new ProblemError('invalid_input', 'The body must be a JSON object.');
}

/** A query string holds only text; the operation's schema says which values are numbers, flags or lists. */
function typedQuery(query: Query, fields: Record<string, { type?: unknown }>): object {
  const given = Object.entries(query).filter(([, value]) => value !== '');
  return Object.fromEntries(
    given.map(([name, value]): [string, unknown] => {
      const type = fields[name]?.type;
      if (type === 'array') return [name, String(value).split(',')];
      if (type === 'boolean' && /^(true|false)$/.test(String(value))) return [name, value === 'true'];
      return [name, type === 'integer' && /^-?\d+$/.test(String(value)) ? Number(value) : value];
    }),
  );
}
