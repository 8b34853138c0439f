import { z } from 'zod';
import { ProblemError } from '#contracts';
import { SETTING_GROUPS } from './settings.ts';

const { server, stores, temporal, signIn, learning, loops, workspaceServices, embedding, languageModel } =
  SETTING_GROUPS;

const Settings = z.object({
  ...server,
  ...signIn,
  ...learning,
  ...loops,
  ...workspaceServices,
  ...embedding,
  ...languageModel,
});
const TemporalSettings = z.object(temporal);
export type TemporalSettings = z.infer<typeof TemporalSettings>;
const ClusterSettings = TemporalSettings.extend(stores);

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

export type Settings = z.infer<typeof Settings>;
export type Environment = Record<string, string | undefined>;

/** The validated settings, as a provider. */
export class Config {
  constructor(
    readonly settings: Settings,
    /** The folder for files that can be made again, such as mirrors. */
    readonly home: string,
    /** This is set in every process that runs the gateway. */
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

/** Only a cluster reads these, since on a laptop DATABASE_URL usually belongs to the user's own application. */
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
