import { ProblemError } from '#contracts/errors';
import { describeEndpointFailure, openAiClient } from '#platform/openai-client';

const TIMEOUT_MS = 120_000;

/** Each provider's OpenAI-compatible endpoint. Its key is `NAME_API_KEY`, and `NAME_BASE_URL` replaces the endpoint. */
const PROVIDERS: Record<string, string> = {
  openai: 'https://api.openai.com/v1',
  deepseek: 'https://api.deepseek.com',
};

export interface ChatReply {
  text: string;
  inputTokens: number;
  outputTokens: number;
}

export interface ChatModel {
  name: string;
  ask(instructions: string, content: string): Promise<ChatReply>;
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
  if (!key) return { missing: `${prefix}_API_KEY` };
  return {
    name,
    async ask(instructions, content) {
      const client = await openAiClient(environment[`${prefix}_BASE_URL`] || PROVIDERS[provider]!, key, TIMEOUT_MS);
      const messages = [
        { role: 'system' as const, content: instructions },
        { role: 'user' as const, content },
      ];
      const reply = await client.chat.completions.create({ model, messages }).catch((error: unknown) => {
        throw new ProblemError('unavailable', `The model ${name} failed (${describeEndpointFailure(error)}).`);
      });
      return {
        text: reply.choices[0]?.message.content ?? '',
        inputTokens: reply.usage?.prompt_tokens ?? 0,
        outputTokens: reply.usage?.completion_tokens ?? 0,
      };
    },
  };
}
