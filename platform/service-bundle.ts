import { z } from 'zod';
import { isLoopback } from './hosts.ts';

const MAX_SERVICES = 10;

const SafeUrl = z.string('must be a URL').refine((text) => {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return !!url && !url.username && (url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url)));
}, 'must be an https URL, or http on loopback, with no user name');

const Service = z
  .strictObject({
    url: SafeUrl,
    scope: z.string().optional(),
    clientId: z.string().min(1).optional(),
    clientSecret: z.string().min(1).optional(),
    issuer: SafeUrl.optional(),
  })
  .refine(({ clientId, clientSecret, issuer }) => clientId || !(clientSecret ?? issuer), 'needs a clientId');

export type WorkspaceService = z.infer<typeof Service> & { name: string };

/** Parses the operator's workspace services from a JSON object that is keyed by their names. */
export const ServiceBundle = z.string().transform((text, context): WorkspaceService[] => {
  const refuse = (message: string): never[] => (context.addIssue({ code: 'custom', message }), []);
  const given = objectIn(text);
  if (!given) return refuse('must be JSON such as {"tracker": {"url": "https://tracker.example.com/mcp"}}');
  if (Object.keys(given).length > MAX_SERVICES) return refuse(`may name at most ${MAX_SERVICES} services`);
  return Object.entries(given).flatMap(([name, entry]) => {
    if (!/^[a-z][a-z\d-]{0,19}$/.test(name))
      return refuse("a service's name is up to 20 small letters, digits and hyphens, and starts with a letter");
    const { data, error } = Service.safeParse(entry);
    if (data) return [{ name, ...data }];
    return error.issues.flatMap(({ path, message }) => refuse(`${[name, ...path].join('.')}: ${message}`));
  });
});

function objectIn(text: string): Record<string, unknown> | undefined {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(text.trim()));
  } catch {
    // The parser's own message would quote the text, which may hold a secret.
    return undefined;
  }
}
