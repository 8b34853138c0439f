import { z } from 'zod';
import {
  ImportRecord,
  MemoryInput,
  NewMemory,
  operationNamed,
  ProblemSchema,
  PROJECT_PATH,
  ProjectEvent,
  routes,
  VERSION,
  type Permission,
  type PublicOperationName,
} from '#contracts';
import { takesBody } from '#contracts/client';

type Schema = Record<string, unknown>;
type Components = Record<string, Schema>;

const PROJECT_PARAMETER = {
  name: 'project',
  in: 'path',
  required: true,
  schema: { type: 'string' },
  description:
    "A slug, `@me` for the caller's user model, or `git:REMOTE` (percent-encoded) for the project that owns that remote",
};

export function inputFieldsOf(name: PublicOperationName): { properties: Record<string, Schema>; required?: string[] } {
  return convert(operationNamed(name).input, 'input', {}) as { properties: Record<string, Schema> };
}

export function openApiDocument(): object {
  const schemas: Components = {};
  const paths: Record<string, Record<string, object>> = {};
  const problem = {
    description: 'A problem, with a stable `code`',
    content: { 'application/problem+json': { schema: convert(ProblemSchema, 'output', schemas) } },
  };
  // Batches refer to these by name, since their items are validated one by one.
  for (const item of [MemoryInput, NewMemory, ImportRecord]) convert(item, 'input', schemas);

  for (const name of Object.keys(routes) as PublicOperationName[]) {
    const { method, path } = routes[name];
    const { summary, permission, input, output } = operationNamed(name);
    const content = { 'application/json': { schema: convert(output, 'output', schemas) } };
    const inPath = (field: string): boolean => path.includes(`{${field}}`);
    const { properties, required = [] } = inputFieldsOf(name);
    const parameters = Object.entries(properties)
      .filter(([field]) => inPath(field) || !takesBody(method))
      .map(([field, schema]) => ({
        name: field,
        in: inPath(field) ? 'path' : 'query',
        required: required.includes(field),
        schema,
      }));
    const body = z.object(Object.fromEntries(Object.entries(input.shape).filter(([field]) => !inPath(field))));
    (paths[path] ??= {})[method.toLowerCase()] = {
      operationId: name,
      summary,
      description: describePermission(permission),
      parameters: inPath('project') ? [PROJECT_PARAMETER, ...parameters] : parameters,
      requestBody: takesBody(method)
        ? { content: { 'application/json': { schema: convert(body, 'input', schemas) } } }
        : undefined,
      responses: { '2XX': { description: 'Done', content }, default: problem },
    };
  }
  paths[`${PROJECT_PATH}/events`] = {
    get: {
      operationId: 'streamEvents',
      summary: "Follow a project's events as they happen (server-sent events)",
      description: describePermission({ role: 'reader' }),
      parameters: [PROJECT_PARAMETER],
      responses: {
        200: {
          description: 'The stream',
          content: { 'text/event-stream': { schema: convert(ProjectEvent, 'output', schemas) } },
        },
        default: problem,
      },
    },
  };
  return {
    openapi: '3.1.0',
    info: { title: 'Team Memory', version: VERSION },
    security: [{ token: [] }],
    paths,
    components: { schemas, securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  };
}

function describePermission({ role, globalRole, personOnly }: Permission): string {
  const where = role
    ? ` with the ${role} role in the project`
    : globalRole && ` with the ${globalRole} role in all projects`;
  return `Needs ${personOnly ? "a person's" : 'a'} token${where ?? ''}.`;
}

/** Adds named schemas to `components`, and returns a schema that refers to them there. */
function convert(schema: z.ZodType, io: 'input' | 'output', components: Components): Schema {
  const converted = z.toJSONSchema(schema, {
    io,
    unrepresentable: 'any',
    // Later releases add fields, and a generated client must go on working.
    override: ({ jsonSchema }) =>
      void (jsonSchema.additionalProperties === false && delete jsonSchema.additionalProperties),
  });
  const { $defs, ...root } = JSON.parse(
    JSON.stringify({ ...converted, $schema: undefined }).replaceAll('#/$defs/', '#/components/schemas/'),
  ) as Schema;
  Object.assign(components, $defs);
  const id = schema.meta()?.id;
  if (!id || root.$ref) return root.$ref && io === 'input' ? components[id!]! : root;
  components[id] = root;
  return io === 'input' ? root : { $ref: `#/components/schemas/${id}` };
}
