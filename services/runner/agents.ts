import type { Environment, Settings } from '#platform/config';

/** Each may edit the clone, and asks nobody. */
const PRESETS: Record<string, { command: string; variables: string[] }> = {
  claude: {
    command: 'claude -p --permission-mode acceptEdits',
    variables: ['ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL', 'CLAUDE_CODE_OAUTH_TOKEN', 'CLAUDE_CONFIG_DIR'],
  },
  codex: {
    command: 'codex exec --sandbox workspace-write -',
    variables: ['CODEX_API_KEY', 'OPENAI_API_KEY', 'CODEX_HOME'],
  },
};

const ORDINARY =
  /^(?:PATH|HOME|USER|SHELL|LANG|LC_\w+|TZ|TMPDIR|(?:https?|no)_proxy|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS)$/i;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD/i;
const SHORTEST_SECRET = 8;

export interface Agent {
  command: string;
  /** For git and the checks. */
  environment: Environment;
  ownEnvironment: Environment;
  /** What it is trusted with, and must not pass on. */
  secrets: string[];
}

/** Its commands get only the variables that any program needs, and those that the operator has named. */
export function agentOf(runner: string, { MEMORY_RUNNER_PASS_ENV: passed }: Settings, given: Environment): Agent {
  const preset = Object.hasOwn(PRESETS, runner.toLowerCase()) ? PRESETS[runner.toLowerCase()] : undefined;
  const only = (names: string[]): Environment =>
    Object.fromEntries(Object.entries(given).filter(([name]) => ORDINARY.test(name) || names.includes(name)));
  const ownEnvironment = only([...passed, ...(preset?.variables ?? [])]);
  return {
    command: preset?.command ?? runner,
    environment: only(passed),
    ownEnvironment,
    secrets: Object.entries(ownEnvironment).flatMap(([name, value = '']) =>
      SECRET_NAME.test(name) && value.length >= SHORTEST_SECRET ? value : [],
    ),
  };
}
