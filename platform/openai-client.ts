import type { OpenAI } from 'openai';
import { httpStatusOf, messageOf } from '#contracts';

/** Loaded on first use. Every option is given, so that no OPENAI_* variable is sent to somebody else's endpoint. */
export async function openAiClient(baseURL: string, apiKey: string | undefined, timeoutMs: number): Promise<OpenAI> {
  const { OpenAI } = await import('openai');
  return new OpenAI({
    baseURL,
    apiKey: apiKey ?? 'none',
    organization: null,
    project: null,
    timeout: timeoutMs,
    maxRetries: 0,
    logLevel: 'off',
  });
}

/** Leaves out the endpoint's own words, which may quote what was sent. */
export function describeEndpointFailure(error: unknown): string {
  const status = httpStatusOf(error);
  if (status === undefined)
    return error instanceof SyntaxError ? 'its reply was not JSON' : messageOf(error).replace(/\.$/, '').toLowerCase();
  return `it answered HTTP ${status}${status === 401 || status === 403 ? '; check the API key' : ''}`;
}
