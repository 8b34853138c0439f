import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { z } from 'zod';
import { LEARNING_MODES, LEARNING_SENSITIVITIES, messageOf, RUNNER_LIMITS } from '#contracts';
import { expandPath } from '#contracts/path-setting';
import { RoleMap } from './role-map.ts';
import { ServiceBundle } from './service-bundle.ts';

const lowerCase = z.string().trim().toLowerCase();
const whole = (min: number, max: number) => z.coerce.number('must be a number').int().min(min).max(max);
const interval = z.coerce.number('must be a number').min(0).max(525_600).default(0);
const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });
const flag = z.stringbool('must be true or false');
const path = z.string().transform((given, context) => {
  try {
    return expandPath('it', given);
  } catch (error) {
    context.addIssue(messageOf(error));
    return z.NEVER;
  }
});
const paths = z
  .string()
  .transform((text) => text.split(',').filter((part) => part.trim()))
  .pipe(z.array(path));
const list = z.string().transform((text) => text.split(/[\s,]+/).filter(Boolean));

export const USUAL_SESSION_DAYS = 30;

/** `npm run reference` makes the manual's tables from these. `unset` describes a default that is not a plain value. */
export const SETTING_GROUPS = {
  server: {
    MEMORY_HOST: z.string().default('127.0.0.1').describe('The address to listen on'),
    MEMORY_PORT: whole(0, 65535).optional().meta({
      description: "The gateway's port. If this is unset and 7411 is taken, the embedded server picks a free one",
      unset: '7411',
    }),
    MEMORY_HEALTH_PORT: whole(0, 65535)
      .default(0)
      .meta({ description: 'The port for health checks, in a process without the gateway', unset: 'a free one' }),
    MEMORY_METRICS_PORT: whole(1, 65535).optional().describe('A port that serves `/metrics` without a token'),
    MEMORY_PUBLIC_URL: httpUrl.optional().meta({
      description: 'The gateway as a browser reaches it, to come back from sign-in or consent',
      unset: 'where the gateway listens',
    }),
    MEMORY_ALLOWED_HOSTS: lowerCase
      .pipe(list)
      .default([])
      .describe(
        'Host names besides loopback and that of `MEMORY_PUBLIC_URL` under which MCP is served, with commas between',
      ),
    MEMORY_TRUSTED_PROXIES: list
      .default([])
      .describe(
        'Addresses or ranges whose `X-Forwarded-For` is believed, for rate limits. `uniquelocal` is all private ones',
      ),
    MEMORY_ADMIN_TOKEN: z
      .string()
      .trim()
      .regex(/^[\x21-\x7e]{32,}$/, 'must be at least 32 characters, with no spaces')
      .optional()
      .meta({
        description: 'The token of the person `owner`, a global admin. At least 32 characters',
        unset: 'made once, in `$MEMORY_HOME/admin-token`',
      }),
    MEMORY_SECRET_KEY: z
      .string()
      .trim()
      .min(32, 'must be at least 32 characters')
      .optional()
      .meta({ description: "Encrypts other systems' tokens. At least 32 characters", unset: 'embedded: made once' }),
    MEMORY_RATE_LIMIT: whole(1, 1e9).default(300_000).describe('Requests a minute for each token'),
    MEMORY_SESSION_DAYS: whole(1, 36_500)
      .default(USUAL_SESSION_DAYS)
      .describe(
        "How long an agent's [session](watchers.md) is kept after its last upload, and a [prompt that found nothing](usage.md)",
      ),
    MEMORY_NOTE_DAYS: whole(1, 36_500)
      .default(365)
      .describe(
        'How long an unshared [session note](session-notes.md) is kept. A `MEMORY_SESSION_DAYS` below 30 caps it',
      ),
    MEMORY_ACTIVITY_DAYS: whole(1, 36_500)
      .default(90)
      .describe("How long projects' activity, the record of what agents were told, and loops' runs are kept"),
    MEMORY_AUDIT_DAYS: whole(1, 36_500).default(365).describe('How long the audit log is kept'),
    MEMORY_LOG_LEVEL: lowerCase
      .pipe(z.enum(['trace', 'debug', 'info', 'warn', 'error', 'silent']))
      .default('info')
      .describe('`debug`, which logs every request, `info`, `warn`, `error` or `silent`'),
  },
  stores: {
    DATABASE_URL: z
      .url({
        protocol: /^postgres(ql)?$/,
        error: 'must be set to a URL such as postgres://user@host/database',
      })
      .describe('Postgres with pgvector'),
    NATS_URL: z
      .string('must be set to a URL such as nats://host:4222')
      .pipe(list)
      .pipe(z.array(z.url({ protocol: /^(nats|tls)$/, error: 'must be a URL such as nats://host:4222' })))
      .describe('NATS with JetStream: `nats://` or `tls://`, with any credentials, and commas between several'),
    MEMORY_SILENCE_SECONDS: whole(2, 600)
      .default(5)
      .describe('How long a call waits for a service that sends neither a reply nor a heartbeat'),
    QDRANT_URL: httpUrl.optional().describe('Qdrant, for the memory service. Without it, pgvector is the index'),
    QDRANT_API_KEY: z.string().trim().optional().describe("Qdrant's API key"),
    MEMORY_QDRANT_SECONDS: whole(1, 50)
      .default(3)
      .describe('How long a search waits for Qdrant before it falls back to keywords'),
  },
  temporal: {
    TEMPORAL_ADDRESS: z
      .string()
      .trim()
      .optional()
      .describe('Such as `temporal:7233`, for the loops service and the runner'),
    TEMPORAL_NAMESPACE: z.string().trim().default('default').describe('The namespace, which must exist'),
    TEMPORAL_API_KEY: z.string().trim().optional().describe("Temporal's API key, which is sent as a bearer token"),
    TEMPORAL_TLS: flag.optional().meta({ description: '`true` or `false`', unset: 'on with a key or a file' }),
    TEMPORAL_TLS_CA_FILE: path.optional().describe('A private authority, as PEM'),
    TEMPORAL_TLS_CERT_FILE: path.optional().describe('A client certificate, as PEM'),
    TEMPORAL_TLS_KEY_FILE: path.optional().describe("The client certificate's key, as PEM"),
  },
  signIn: {
    MEMORY_OIDC_ISSUER: httpUrl
      .regex(/^https:|^http:\/\/(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|$)/i, 'must be https, except on loopback')
      .optional()
      .describe('The provider. The gateway then needs `MEMORY_PUBLIC_URL` and `MEMORY_SECRET_KEY` too'),
    MEMORY_OIDC_CLIENT_ID: z.string().trim().optional().describe("This server's client id at the provider"),
    MEMORY_OIDC_CLIENT_SECRET: z
      .string()
      .trim()
      .optional()
      .describe("The client's secret, unless it is a public client"),
    MEMORY_OIDC_ROLES: RoleMap.optional().describe(
      '`GROUP=ROLE` or `GROUP=PROJECT:ROLE`, with semicolons between. The group `*@DOMAIN` or `*@TENANT_ID` is everyone there',
    ),
    MEMORY_OIDC_SCOPES: list
      .default(['email', 'profile'])
      .describe('The scopes to ask for besides `openid`. Some providers need `groups`'),
    MEMORY_OIDC_NAME_CLAIM: z
      .string()
      .trim()
      .default('email')
      .describe('The claim that names a person. They must not be able to choose it'),
    MEMORY_OIDC_GROUPS_CLAIM: z.string().trim().default('groups').describe("The claim that lists a person's groups"),
    MEMORY_OIDC_AUDIENCE: z
      .string()
      .trim()
      .optional()
      .meta({ description: "What an MCP client's access token must be for", unset: 'the public URL with `/mcp`' }),
    MEMORY_OIDC_MCP_SCOPES: list.optional().meta({
      description: "What an MCP client asks for. Entra ID needs the API's own scope",
      unset: 'those of a sign-in',
    }),
    MEMORY_OIDC_DAYS: whole(1, 365).default(30).describe('How long a sign-in lasts'),
  },
  learning: {
    MEMORY_LEARNING: lowerCase
      .pipe(z.enum(LEARNING_MODES))
      .default('off')
      .describe('`review` or `auto` [learns](learning.md) from finished sessions'),
    MEMORY_LEARNING_SENSITIVITY: lowerCase
      .pipe(z.enum(LEARNING_SENSITIVITIES))
      .default('balanced')
      .describe('`conservative` admits fewer sessions, and `eager` more'),
    MEMORY_CONSOLIDATE_MINUTES: interval.describe(
      "How often a project's [exact duplicates](dreams.md#retiring-exact-duplicates-on-a-schedule) are retired; 0 is never",
    ),
    MEMORY_USER_MODEL_CONSOLIDATE_MINUTES: interval.describe(
      "How often a user model's exact duplicates are retired; 0 is never",
    ),
  },
  loops: {
    MEMORY_APPROVAL_HOURS: z.coerce
      .number('must be a number')
      .positive()
      .max(8760)
      .default(168)
      .describe('How long an approval waits before it expires'),
    MEMORY_APPROVAL_WEBHOOK_URL: httpUrl.optional().describe('A Slack incoming webhook, to announce approvals'),
    MEMORY_LOOP_COALESCE_SECONDS: whole(0, 86_400).default(60).describe('How long a routed run waits for more events'),
    MEMORY_LOOP_CONCURRENCY: whole(1, 1000).default(8).describe('Steps that one process runs at a time'),
    MEMORY_TEMPORAL_TASK_QUEUE: z
      .string()
      .trim()
      .default('team-memory-loops')
      .describe("Temporal's task queue. Give each deployment in a namespace its own"),
    MEMORY_LOCAL_REPOSITORIES: flag
      .optional()
      .meta({ description: "Whether an admin may connect a folder on the server's disk", unset: 'embedded: `true`' }),
    MEMORY_RUNNER: z
      .string()
      .trim()
      .optional()
      .describe("The [runner](drafts.md)'s agent: `claude`, `codex` or a shell command"),
    MEMORY_RUNNER_MINUTES: z.coerce
      .number('must be a number')
      .positive()
      .max(360)
      .default(30)
      .describe('The time limit for the agent and the checks together; at most 360'),
    MEMORY_RUNNER_PASS_ENV: list.default([]).describe('Names of variables that the agent and the checks get too'),
    MEMORY_RUNNER_SANDBOX: flag.optional().meta({
      description: 'Whether the agent and the checks are [confined](drafts.md#the-sandbox)',
      unset: 'on in embedded mode only',
    }),
    MEMORY_RUNNER_WRITABLE: paths
      .default([])
      .describe('Folders that the agent and the checks may write besides the clone, with commas between'),
    MEMORY_RUNNER_HIDDEN: paths
      .default([])
      .describe('More files and folders that the agent and the checks may not read, with commas between'),
    MEMORY_DRAFT_DIFF_BYTES: whole(1, RUNNER_LIMITS.patchBytes)
      .default(200_000)
      .describe('The largest patch that the loops service takes from the runner'),
  },
  workspaceServices: {
    MEMORY_WORKSPACE_SERVICES: ServiceBundle.default([]).describe('The [bundle](workspace-services.md), as JSON'),
    MEMORY_WORKSPACE_SERVICES_REQUIRED: flag
      .default(false)
      .describe("Whether a person's questions are refused until they have connected it"),
    MEMORY_WORKSPACE_TOOL_SECONDS: whole(1, 80).default(60).describe("How long a service's tool may take; at most 80"),
    MEMORY_CONSENT_SECONDS: whole(1, 3600)
      .default(600)
      .describe('How long a request for consent waits before it expires'),
  },
  embedding: {
    MEMORY_EMBEDDING_MODEL: z.string().trim().optional().meta({
      description: "`OWNER/NAME[@REVISION]` on Hugging Face, a folder, the endpoint's name for a model, or `off`",
      unset: '`Xenova/all-MiniLM-L6-v2`, pinned',
    }),
    MEMORY_EMBEDDING_FILE: z.string().optional().meta({
      description: 'The weights, beside `tokenizer.json` and `tokenizer_config.json`. ONNX IR version 9 or lower',
      unset: '`onnx/model_quantized.onnx`',
    }),
    MEMORY_EMBEDDING_POOLING: lowerCase
      .pipe(z.enum(['mean', 'cls']))
      .default('mean')
      .describe('How token vectors are pooled: `mean` or `cls`'),
    MEMORY_EMBEDDING_QUERY_PREFIX: z
      .string()
      .default('')
      .describe('Text to put before each query, for a model that needs it, such as `"query: "`'),
    MEMORY_EMBEDDING_DOCUMENT_PREFIX: z
      .string()
      .default('')
      .describe('Text to put before each passage, such as `"passage: "`'),
    MEMORY_EMBEDDING_MIN_SIMILARITY: z.coerce
      .number('must be a number')
      .min(0)
      .max(1)
      .default(0.35)
      .describe('The cosine that counts as evidence. Each model needs its own'),
    MEMORY_INDEX_MB: whole(0, 3500)
      .default(1024)
      .describe(
        'Memory for the search indexes that a process keeps. A project that does not fit is [searched in Postgres](operations.md#sizing)',
      ),
    MEMORY_EMBEDDING_WORKERS: whole(0, 8)
      .default(() => Math.min(availableParallelism(), 4))
      .meta({
        description: 'Processes that embed a backlog at a low priority, and end with it. Each takes about 110 MB',
        unset: 'one a core, up to 4',
      }),
    MEMORY_EMBEDDING_URL: httpUrl
      .optional()
      .describe('An OpenAI-compatible base URL, used in place of a local model. It receives all memories and queries'),
    MEMORY_EMBEDDING_API_KEY: z.string().trim().optional().describe('The API key for `MEMORY_EMBEDDING_URL`'),
    MEMORY_MODEL_CACHE: path
      .prefault(() => join(envPaths('team-memory', { suffix: '' }).cache, 'models'))
      .meta({ description: 'Where downloads are kept', unset: '`team-memory/models` in your cache folder' }),
    HF_ENDPOINT: httpUrl.default('https://huggingface.co').describe('Where models are downloaded from'),
  },
  languageModel: {
    DEEPSEEK_API_KEY: z.string().trim().optional().describe("DeepSeek's API key. No other setting is needed to use it"),
    DEEPSEEK_BASE_URL: httpUrl.default('https://api.deepseek.com').describe("DeepSeek's endpoint"),
    DEEPSEEK_MODEL: z.string().trim().default('deepseek-flash').describe('The model to use at DeepSeek'),
    MEMORY_LLM_URL: httpUrl.optional().describe('Any OpenAI-compatible endpoint; it wins over DeepSeek'),
    MEMORY_LLM_MODEL: z.string().trim().optional().describe('The model to use at `MEMORY_LLM_URL`'),
    MEMORY_LLM_API_KEY: z.string().trim().optional().describe('The API key for `MEMORY_LLM_URL`'),
    MEMORY_LLM_DAILY_TOKENS: whole(0, 1e12).default(1_000_000).describe("The whole server's budget for a day"),
    MEMORY_LLM_TIMEOUT_SECONDS: whole(1, 50).default(40).describe('How long one reply may take; at most 50'),
  },
};

export const SETTING_NAMES = Object.values(SETTING_GROUPS).flatMap((group) => Object.keys(group));
