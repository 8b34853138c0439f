import { messageOf, ProblemError } from '#contracts/errors';
import { Chat, type ChatReply as Reply } from '#platform/chat';

const TIMEOUT_MS = 300_000;
/** Rate limits and server errors are retried, since they would otherwise end a long run. */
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
/** These options ask for a JSON object, as repeatably as possible. */
const STRICT = { temperature: 0, format: { type: 'json_object' } } as const;

export type ChatReply = Omit<Reply, 'fault'>;

export interface AskOptions {
  /** Asks for JSON mode at temperature 0, if the model allows it. */
  json?: boolean;
}

export interface ChatModel {
  name: string;
  ask(instructions: string, content: string, options?: AskOptions): Promise<ChatReply>;
}

/** Returns the model named `provider/model`, or the variable that is missing to use it. A bare name is OpenAI's. */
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
  const chat = new Chat({
    url: environment[`${prefix}_BASE_URL`] || PROVIDERS[provider]!,
    key: key || undefined,
    model,
  });
  return {
    name,
    async ask(instructions, content, { json = false } = {}) {
      const failed = (cause: string) => new ProblemError('unavailable', `The model ${name} failed (${cause}).`);
      const { fault, ...reply } = await chat
        .ask({ instructions, content, timeoutMs: TIMEOUT_MS, retries: RETRIES, ...(json && STRICT) })
        .catch((error: unknown) => {
          throw failed(messageOf(error));
        });
      if (fault) throw failed(fault);
      return reply;
    },
  };
}
