import type { OpenAI } from 'openai';
import { httpStatusOf } from '#contracts';
import { describeEndpointFailure, openAiClient } from './openai-client.ts';

export const CHARACTERS_PER_TOKEN = 4;
/** No tokenizer packs a long text tighter than this, so a lower count means that the endpoint dropped part of it. */
const MAX_CHARACTERS_PER_TOKEN = 7;
const SMALLEST_CONTEXT = 2048;
const REFUSALS = [400, 422];

export interface ChatEndpoint {
  url: string;
  key?: string;
  model: string;
}

export interface ChatRequest {
  instructions: string;
  content: string;
  /** This limit counts only the answer. */
  maxTokens?: number;
  /** A reasoning model may spend this many tokens on top of `maxTokens`. */
  thinkingTokens?: number;
  temperature?: number;
  format?: OpenAI.ChatCompletionCreateParams['response_format'];
  timeoutMs: number;
  /** How often to retry after a rate limit or a server error. */
  retries?: number;
}

export interface ChatReply {
  text: string;
  inputTokens: number;
  outputTokens: number;
  /** This is set if the reply or the question was cut short, and says why. */
  fault?: string;
}

/** The message is safe to show, since it holds neither the key nor what was sent. */
export class ChatError extends Error {
  constructor(
    message: string,
    readonly isTimeout = false,
  ) {
    super(message);
  }
}

/**
 * Calls a model through an OpenAI-compatible API. The parameters that providers accept change with each model, so no
 * list is kept: a parameter that the endpoint refuses by name is left out from then on.
 */
export class Chat {
  private readonly refused = new Set<string>();
  private thinks = false;

  constructor(readonly endpoint: ChatEndpoint) {}

  async ask(request: ChatRequest): Promise<ChatReply> {
    const { url, key } = this.endpoint;
    // The client's own timeout ends when the headers arrive, so the signal is what bounds the call.
    const client = await openAiClient(url, key, 2 * request.timeoutMs);
    const signal = AbortSignal.timeout(request.timeoutMs);
    try {
      const wasThinking = this.thinks;
      const first = await this.send(client, request, signal);
      if (!first.fault || wasThinking === this.thinks || !request.thinkingTokens) return first;
      const second = await this.send(client, request, signal);
      return {
        ...second,
        inputTokens: first.inputTokens + second.inputTokens,
        outputTokens: first.outputTokens + second.outputTokens,
      };
    } catch (error) {
      if (signal.aborted) throw new ChatError(`it timed out after ${request.timeoutMs / 1000} s`, true);
      throw new ChatError(describeEndpointFailure(error, [request.content], key));
    }
  }

  private async send(client: OpenAI, request: ChatRequest, signal: AbortSignal): Promise<ChatReply> {
    const parameters = this.parametersOf(request);
    const messages = [
      { role: 'system' as const, content: request.instructions },
      { role: 'user' as const, content: request.content },
    ];
    try {
      const body = { model: this.endpoint.model, messages, ...parameters };
      return this.read(await client.chat.completions.create(body, { signal, maxRetries: request.retries }), request);
    } catch (error) {
      if (!REFUSALS.includes(httpStatusOf(error) ?? 0)) throw error;
      const named = Object.keys(parameters).find((name) => String(error).includes(name));
      // The token limit is never dropped, since a reply without one could cost any amount.
      if (named && named !== 'max_completion_tokens') {
        this.refused.add(named);
        return this.send(client, request, signal);
      }
      // Endpoints refuse a schema in many wordings, so the call is retried without it. Another schema may still be
      // accepted later.
      if ('response_format' in parameters) return this.send(client, { ...request, format: undefined }, signal);
      throw error;
    }
  }

  private parametersOf({ maxTokens, thinkingTokens = 0, temperature, format }: ChatRequest): object {
    const limit = this.refused.has('max_tokens') ? 'max_completion_tokens' : 'max_tokens';
    const wanted = {
      [limit]: maxTokens && maxTokens + (this.thinks ? thinkingTokens : 0),
      temperature,
      response_format: format,
      // DeepSeek's models think unless they are told not to.
      thinking: this.endpoint.model.startsWith('deepseek') ? { type: 'disabled' } : undefined,
    };
    return Object.fromEntries(
      Object.entries(wanted).filter(([name, value]) => value !== undefined && !this.refused.has(name)),
    );
  }

  /** The reply's shape is checked, since a wrong address or a proxy can answer 200 with anything. */
  private read(reply: Partial<OpenAI.ChatCompletion> | null, { instructions, content }: ChatRequest): ChatReply {
    const { message, finish_reason: ending } = reply?.choices?.[0] ?? {};
    if (!message) throw new Error('it gave no chat reply; check its base URL');
    const { prompt_tokens: inputTokens = 0, completion_tokens: outputTokens = 0 } = reply?.usage ?? {};
    const text = message.content?.trim() ?? '';
    // Providers report reasoning in many fields, but all return an empty, cut-off reply when reasoning uses up the
    // limit.
    if (reply?.usage?.completion_tokens_details?.reasoning_tokens || (ending === 'length' && !text)) this.thinks = true;
    const counts = { text, inputTokens, outputTokens };
    if (ending === 'length') return { ...counts, fault: `its reply was cut off after ${outputTokens} tokens` };
    if (ending === 'content_filter') return { ...counts, fault: "the provider's content filter stopped its reply" };
    if (wasTruncated(instructions.length + content.length, inputTokens))
      return {
        ...counts,
        fault: `it read only ${inputTokens} tokens of the question; raise its context, for Ollama with OLLAMA_CONTEXT_LENGTH`,
      };
    return counts;
  }
}

/**
 * Ollama silently drops what does not fit its context, whose size is a power of two. Only the token count shows that.
 */
function wasTruncated(characters: number, tokens: number): boolean {
  if (tokens < SMALLEST_CONTEXT - 1 || characters <= tokens * CHARACTERS_PER_TOKEN) return false;
  const isContextFull = Math.abs(tokens - 2 ** Math.round(Math.log2(tokens))) <= 2;
  return isContextFull || characters > tokens * MAX_CHARACTERS_PER_TOKEN;
}
