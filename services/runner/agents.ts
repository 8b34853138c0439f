import type { Environment, Settings } from '#platform/config';

interface Preset {
  command: string;
  /** This replaces `command` under macOS's sandbox, inside which the agent's own sandbox cannot start. */
  commandInSeatbelt?: string;
  variables: string[];
  config: { variable: string; folder: string; settings: string; signIn: string };
}

/** Each preset lets its agent edit the clone without asking. */
const PRESETS: Record<string, Preset> = {
  claude: {
    command: 'claude -p --permission-mode acceptEdits',
    variables: ['ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL', 'CLAUDE_CODE_OAUTH_TOKEN', 'CLAUDE_CONFIG_DIR'],
    config: {
      variable: 'CLAUDE_CONFIG_DIR',
      folder: '.claude',
      settings: 'settings.json',
      signIn: '.credentials.json',
    },
  },
  codex: {
    command: 'codex exec --sandbox workspace-write -',
    commandInSeatbelt: 'codex exec --sandbox danger-full-access -',
    variables: ['CODEX_API_KEY', 'OPENAI_API_KEY', 'CODEX_HOME'],
    config: { variable: 'CODEX_HOME', folder: '.codex', settings: 'config.toml', signIn: 'auth.json' },
  },
};

const ORDINARY =
  /^(?:PATH|HOME|USER|SHELL|LANG|LC_\w+|TZ|TMPDIR|(?:https?|no)_proxy|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS)$/i;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD/i;
const SHORTEST_SECRET = 8;

export interface Agent {
  command: string;
  /** The environment for git and the checks. */
  environment: Environment;
  ownEnvironment: Environment;
  /** The secret values that the agent is given, which must not appear in its output or its patch. */
  secrets: string[];
  preset?: Preset;
}

/** A job's commands get only the variables that any program needs, and those that the operator has named. */
export function agentOf(runner: string, { MEMORY_RUNNER_PASS_ENV: passed }: Settings, given: Environment): Agent {
  const preset = Object.hasOwn(PRESETS, runner.toLowerCase()) ? PRESETS[runner.toLowerCase()] : undefined;
  const only = (names: string[]): Environment =>
    Object.fromEntries(Object.entries(given).filter(([name]) => ORDINARY.test(name) || names.includes(name)));
  const ownEnvironment = only([...passed, ...(preset?.variables ?? [])]);
  return {
    command: preset?.command ?? runner,
    preset,
    environment: only(passed),
    ownEnvironment,
    secrets: Object.entries(ownEnvironment).flatMap(([name, value = '']) =>
      SECRET_NAME.test(name) && value.length >= SHORTEST_SECRET ? value : [],
    ),
  };
}
