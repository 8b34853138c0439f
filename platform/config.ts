import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { z } from 'zod';
import { LEARNING_MODES, LEARNING_SENSITIVITIES, ProblemError, RUNNER_LIMITS } from '#contracts';
import { RoleMap } from './role-map.ts';
import { ServiceBundle } from './service-bundle.ts';

const lowerCase = z.string().trim().toLowerCase();
const whole = (min: number, max: number) => z.coerce.number('must be a number').int().min(min).max(max);
const interval = z.coerce.number('must be a number').min(0).max(525_600).default(0);
const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });
const flag = z.stringbool('must be true or false');
const list = z.string().transform((text) => text.split(/[\s,]+/).filter(Boolean));

const Settings = z.object({
  MEMORY_HOST: z.string().default('127.0.0.1'),
  MEMORY_PORT: whole(0, 65535).optional(),
  MEMORY_HEALTH_PORT: whole(0, 65535).default(0),
  MEMORY_METRICS_PORT: whole(1, 65535).optional(),
  MEMORY_ALLOWED_HOSTS: lowerCase.pipe(list).default([]),
  MEMORY_ADMIN_TOKEN: z
    .string()
    .trim()
    .regex(/^[\x21-\x7e]{32,}$/, 'must be at least 32 characters, with no spaces')
    .optional(),
  MEMORY_RATE_LIMIT: whole(1, 1e9).default(300_000),
  MEMORY_SESSION_DAYS: whole(1, 36_500).default(30),
  MEMORY_LOG_DAYS: whole(1, 36_500).default(90),
  MEMORY_AUDIT_DAYS: whole(1, 36_500).default(365),
  MEMORY_LEARNING: lowerCase.pipe(z.enum(LEARNING_MODES)).default('off'),
  MEMORY_LEARNING_SENSITIVITY: lowerCase.pipe(z.enum(LEARNING_SENSITIVITIES)).default('balanced'),
  MEMORY_CONSOLIDATE_MINUTES: interval,
  MEMORY_USER_MODEL_CONSOLIDATE_MINUTES: interval,
  MEMORY_LOG_LEVEL: lowerCase.pipe(z.enum(['trace', 'debug', 'info', 'warn', 'error', 'silent'])).default('info'),

  MEMORY_WORKSPACE_SERVICES: ServiceBundle.default([]),
  MEMORY_WORKSPACE_SERVICES_REQUIRED: flag.default(false),
  MEMORY_WORKSPACE_TOOL_SECONDS: whole(1, 80).default(60),
  MEMORY_CONSENT_SECONDS: whole(1, 3600).default(600),
  MEMORY_PUBLIC_URL: httpUrl.optional(),

  MEMORY_OIDC_ISSUER: httpUrl
    .regex(/^https:|^http:\/\/(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|$)/i, 'must be https, except on loopback')
    .optional(),
  MEMORY_OIDC_CLIENT_ID: z.string().trim().optional(),
  MEMORY_OIDC_CLIENT_SECRET: z.string().trim().optional(),
  MEMORY_OIDC_ROLES: RoleMap.optional(),
  MEMORY_OIDC_SCOPES: list.default(['email', 'profile']),
  MEMORY_OIDC_NAME_CLAIM: z.string().trim().default('email'),
  MEMORY_OIDC_GROUPS_CLAIM: z.string().trim().default('groups'),
  MEMORY_OIDC_AUDIENCE: z.string().trim().optional(),
  MEMORY_OIDC_DAYS: whole(1, 365).default(30),

  MEMORY_EMBEDDING_MODEL: z.string().trim().optional(),
  MEMORY_EMBEDDING_FILE: z.string().optional(),
  MEMORY_EMBEDDING_POOLING: lowerCase.pipe(z.enum(['mean', 'cls'])).default('mean'),
  MEMORY_EMBEDDING_QUERY_PREFIX: z.string().default(''),
  MEMORY_EMBEDDING_DOCUMENT_PREFIX: z.string().default(''),
  MEMORY_EMBEDDING_MIN_SIMILARITY: z.coerce.number('must be a number').min(0).max(1).default(0.35),
  MEMORY_EMBEDDING_WORKERS: whole(0, 8).default(() => Math.min(availableParallelism(), 4)),
  MEMORY_EMBEDDING_URL: httpUrl.optional(),
  MEMORY_EMBEDDING_API_KEY: z.string().trim().optional(),
  MEMORY_MODEL_CACHE: z.string().default(() => join(envPaths('team-memory', { suffix: '' }).cache, 'models')),
  HF_ENDPOINT: httpUrl.default('https://huggingface.co'),

  MEMORY_SECRET_KEY: z.string().trim().min(32, 'must be at least 32 characters').optional(),
  MEMORY_APPROVAL_HOURS: z.coerce.number('must be a number').positive().max(8760).default(168),
  MEMORY_APPROVAL_WEBHOOK_URL: httpUrl.optional(),
  MEMORY_LOOP_COALESCE_SECONDS: whole(0, 86_400).default(60),
  MEMORY_LOOP_CONCURRENCY: whole(1, 1000).default(8),
  MEMORY_TEMPORAL_TASK_QUEUE: z.string().trim().default('team-memory-loops'),

  MEMORY_LOCAL_REPOSITORIES: flag.optional(),
  MEMORY_DRAFT_DIFF_BYTES: whole(1, RUNNER_LIMITS.patchBytes).default(200_000),
  MEMORY_RUNNER: z.string().trim().optional(),
  MEMORY_RUNNER_MINUTES: z.coerce.number('must be a number').positive().max(360).default(30),
  MEMORY_RUNNER_PASS_ENV: list.default([]),

  MEMORY_LLM_URL: httpUrl.optional(),
  MEMORY_LLM_MODEL: z.string().trim().optional(),
  MEMORY_LLM_API_KEY: z.string().trim().optional(),
  MEMORY_LLM_DAILY_TOKENS: whole(0, 1e12).default(1_000_000),
  MEMORY_LLM_TIMEOUT_SECONDS: whole(1, 50).default(40),
  DEEPSEEK_API_KEY: z.string().trim().optional(),
  DEEPSEEK_BASE_URL: httpUrl.default('https://api.deepseek.com'),
  DEEPSEEK_MODEL: z.string().trim().default('deepseek-chat'),
});

const TemporalSettings = z.object({
  TEMPORAL_NAMESPACE: z.string().trim().default('default'),
  TEMPORAL_API_KEY: z.string().trim().optional(),
  TEMPORAL_TLS: flag.optional(),
  TEMPORAL_TLS_CA_FILE: z.string().optional(),
  TEMPORAL_TLS_CERT_FILE: z.string().optional(),
  TEMPORAL_TLS_KEY_FILE: z.string().optional(),
});
export type TemporalSettings = z.infer<typeof TemporalSettings>;

const ClusterSettings = TemporalSettings.extend({
  DATABASE_URL: z.url({
    protocol: /^postgres(ql)?$/,
    error: 'must be set to a URL such as postgres://user@host/database',
  }),
  NATS_URL: z
    .string('must be set to a URL such as nats://host:4222')
    .pipe(list)
    .pipe(z.array(z.url({ protocol: /^(nats|tls)$/, error: 'must be a URL such as nats://host:4222' }))),
  TEMPORAL_ADDRESS: z.string().trim().optional(),
  QDRANT_URL: httpUrl.optional(),
  QDRANT_API_KEY: z.string().trim().optional(),
  MEMORY_QDRANT_SECONDS: whole(1, 50).default(3),
  MEMORY_SILENCE_SECONDS: whole(2, 600).default(5),
});

const RunnerSettings = TemporalSettings.extend({
  TEMPORAL_ADDRESS: z.string('must be set, such as to temporal:7233').trim(),
  MEMORY_RUNNER: z.string('must be set to claude, codex or a command').trim(),
  MEMORY_URL: z.url({ protocol: /^https?$/, error: "must be set to the gateway's URL" }),
});

const NEEDED_WITH = [
  ['MEMORY_EMBEDDING_URL', 'MEMORY_EMBEDDING_MODEL'],
  ['MEMORY_OIDC_ISSUER', 'MEMORY_OIDC_CLIENT_ID'],
  ['MEMORY_OIDC_ISSUER', 'MEMORY_OIDC_ROLES'],
  ['MEMORY_LLM_URL', 'MEMORY_LLM_MODEL'],
  ['MEMORY_LLM_MODEL', 'MEMORY_LLM_URL'],
  ['MEMORY_LLM_API_KEY', 'MEMORY_LLM_URL'],
] as const;

export const SETTING_NAMES = [...Object.keys(Settings.shape), ...Object.keys(ClusterSettings.shape)];

export type Settings = z.infer<typeof Settings>;
export type Environment = Record<string, string | undefined>;

/** The validated settings, as a provider. */
export class Config {
  constructor(
    readonly settings: Settings,
    /** For files that can be made again, such as mirrors. */
    readonly home: string,
    /** Set wherever the gateway runs. */
    readonly adminToken?: string,
    readonly qdrant?: { url: string; apiKey?: string; searchSeconds: number },
  ) {}
}

export function readSettings(environment: Environment): Settings {
  const complete = Settings.superRefine((settings, context) => {
    for (const [given, needed] of NEEDED_WITH) {
      if (settings[given] && !settings[needed])
        context.addIssue({ code: 'custom', path: [needed], message: `must be set along with ${given}` });
    }
  });
  return validate(complete, environment);
}

/** Read apart from the rest: on a laptop, DATABASE_URL usually belongs to the user's own application. */
export function readClusterSettings(environment: Environment): z.infer<typeof ClusterSettings> {
  return validate(ClusterSettings, environment);
}

export function readDatabaseUrl(environment: Environment): string {
  return validate(ClusterSettings.pick({ DATABASE_URL: true }), environment).DATABASE_URL;
}

export function readRunnerSettings(environment: Environment): z.infer<typeof RunnerSettings> {
  return validate(RunnerSettings, environment);
}

function validate<Schema extends z.ZodType>(schema: Schema, environment: Environment): z.output<Schema> {
  const result = schema.safeParse(Object.fromEntries(Object.entries(environment).filter(([, value]) => value?.trim())));
  if (result.success) return result.data;
  const lines = result.error.issues.map(({ path, message }) => `  ${String(path[0])}: ${message}`);
  throw new ProblemError(
    'invalid_input',
    `The settings are not valid. Correct these and start again:\n${lines.join('\n')}`,
  );
}
