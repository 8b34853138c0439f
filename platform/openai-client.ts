import type { OpenAI } from 'openai';
import { httpStatusOf, messageOf } from '#contracts';
import { redactSecrets } from '#contracts/secrets';

const LONGEST_REASON = 300;
/** A reason that shares this many characters in a row with what was sent is quoting it. */
const QUOTATION = 16;

/**
 * The SDK is loaded on first use. Every option is set, so that no OPENAI_* variable is sent to another provider's
 * endpoint.
 */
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

/** The failure is shown to people who may not read what was sent, so a reason that quotes it is left out. */
export function describeEndpointFailure(error: unknown, sent: string[], key?: string): string {
  const status = httpStatusOf(error);
  if (status === undefined)
    return error instanceof SyntaxError
      ? 'its reply was not JSON'
      : messageOf(error)
          .replace(/\.$/, '')
          .replace(/^./, (first) => first.toLowerCase());
  if (status === 401) return 'it answered HTTP 401; check the API key';
  const reason = messageOf(error)
    .replace(/^\d+ (?:status code \(no body\))?/, '')
    .replace(/\s+/g, ' ')
    .slice(0, LONGEST_REASON);
  const isFitToShow = reason && ![...sent, key ?? ''].some((text) => quotes(reason, text));
  return `it answered HTTP ${status}${isFitToShow ? `: ${redactSecrets(reason).text.replace(/\.$/, '')}` : ''}`;
}

function quotes(reason: string, text: string): boolean {
  if (text.length <= QUOTATION) return text !== '' && reason.includes(text);
  for (let start = 0; start + QUOTATION <= reason.length; start++)
    if (text.includes(reason.slice(start, start + QUOTATION))) return true;
  return false;
}
