import { httpStatusOf } from '#contracts';
import { ProblemError } from '#contracts/errors';
import { describeEndpointFailure, openAiClient } from '#platform/openai-client';

const TIMEOUT_MS = 120_000;
/** After a rate limit or a server's error, which would otherwise end a long run. */
const RETRIES = 2;

/** Each provider's OpenAI-compatible endpoint. Its key is `NAME_API_KEY`, and `NAME_BASE_URL` replaces the endpoint. */
const PROVIDERS: Record<string, string> = {
  openai: 'https://api.openai.com/v1',
  anthropic: 'https://api.anthropic.com/v1',
  gemini: 'https://generativelanguage.googleapis.com/v1beta/openai',
  deepseek: 'https://api.deepseek.com',
  mistral: 'https://api.mistral.ai/v1',
  groq: 'https://api.groq.com/openai/v1',
  xai: 'https://api.x.ai/v1',
  together: 'https://api.together.xyz/v1',
  openrouter: 'https://openrouter.ai/api/v1',
  ollama: 'http://127.0.0.1:11434/v1',
};
const KEYLESS = ['ollama'];
/** Asks for the same JSON object each time. */
const STRICT = { temperature: 0, response_format: { type: 'json_object' } } as const;

export interface ChatReply {
  text: string;
  inputTokens: number;
  outputTokens: number;
}

export interface AskOptions {
  /** JSON mode at temperature 0, where the model allows it. */
  json?: boolean;
}

export interface ChatModel {
  name: string;
  ask(instructions: string, content: string, options?: AskOptions): Promise<ChatReply>;
}

/** The model named `provider/model` (a bare name is OpenAI's), or what is missing to use it. */
export function chatModel(name: string, environment = process.env): ChatModel | { missing: string } {
  const [, provider = 'openai', model = name] = /^([^/]+)\/(.+)$/.exec(name) ?? [];
  if (!Object.hasOwn(PROVIDERS, provider)) {
    throw new ProblemError(
      'invalid_input',
      `There is no provider "${provider}". Choose from: ${Object.keys(PROVIDERS).join(', ')}.`,
    );
  }
  const prefix = provider.toUpperCase();
  const key = environment[`${prefix}_API_KEY`];
  if (!key && !KEYLESS.includes(provider)) return { missing: `${prefix}_API_KEY` };
  let allowsStrict = true;
  return {
    name,
    async ask(instructions, content, { json = false } = {}) {
      const client = await openAiClient(
        environment[`${prefix}_BASE_URL`] || PROVIDERS[provider]!,
        key || undefined,
        TIMEOUT_MS,
      );
      const messages = [
        { role: 'system' as const, content: instructions },
        { role: 'user' as const, content },
      ];
      const complete = (isStrict: boolean) =>
        client.chat.completions.create({ model, messages, ...(isStrict && STRICT) }, { maxRetries: RETRIES });
      const isStrict = json && allowsStrict;
      const reply = await complete(isStrict)
        .catch((error: unknown) => {
          // Reasoning models refuse a temperature, and some providers refuse JSON mode.
          if (!isStrict || httpStatusOf(error) !== 400) throw error;
          allowsStrict = false;
          return complete(false);
        })
        .catch((error: unknown) => {
          throw new ProblemError('unavailable', `The model ${name} failed (${describeEndpointFailure(error)}).`);
        });
      // A wrong address or a proxy can answer 200 with anything.
      const choice = (reply as Partial<typeof reply> | null)?.choices?.[0];
      if (!choice?.message)
        throw new ProblemError('unavailable', `The model ${name} gave no chat reply. Check ${prefix}_BASE_URL.`);
      return {
        text: choice.message.content ?? '',
        inputTokens: reply.usage?.prompt_tokens ?? 0,
        outputTokens: reply.usage?.completion_tokens ?? 0,
      };
    },
  };
}
