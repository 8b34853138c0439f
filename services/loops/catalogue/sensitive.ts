// Recognises the areas in which a wrong change does real harm, in prose, in paths and in lines of code.
import { isDocument, isTest } from '#checkout/paths';
import { anyOf, type NamedPattern } from '#contracts/patterns';

interface Signs {
  /** Matches prose, such as an issue. */
  words: RegExp;
  /** Matches a path in lower case whose words have been set apart by hyphens. */
  path?: RegExp;
  /** Matches a line of code that is added or removed. */
  code?: RegExp;
}

const CI_FOLDER = /^\.(?:github\/(?:workflows|actions)|circleci|ci|husky)\//;

export const AREAS = {
  auth: {
    words: anyOf(
      [
        ['the term itself', 'Authentication fails', /\b(?:auth[nz]?|authenticat\w+|authori[sz]\w+)\b/],
        ['a protocol', 'Add SAML', /\b(?:oauth2?|oidc|saml|sso|jwts?|rbac)\b/],
        ['a login', 'The sign-in page', /\b(?:log|sign)-?ins?\b/],
        [
          'to log in, but not "the sign in the total"',
          'I cannot log in',
          /\b(?:log|sign)(?:ging|ing)? in(?! (?:the|an?|this|that|terms|front)\b)\b/,
        ],
        ['access and sessions', 'The session cookie expires', /\b(?:access control|session (?:cookie|token)s?)\b/],
      ],
      'i',
    ),
    path: anyOf([
      ['the term itself', 'src/auth/user.ts', /\b(?:auth[nz]?|authenticat\w+|authori[sz]\w+)\b/],
      ['a protocol', 'src/oidc.ts', /\b(?:oauth2?|oidc|saml|sso|jwt|rbac)\b/],
      ['logins and access', 'app/permissions.py', /\b(?:acl|login|permissions?)\b/],
    ]),
  },
  billing: {
    words: /\b(?:billing|payments?|invoic\w+|refunds?|credit cards?|stripe|payouts?)\b/i,
    path: /\b(?:billing|payments?|invoices?|refunds?|stripe|payouts?)\b/,
  },
  security: {
    words: anyOf(
      [
        ['the term itself', 'A vulnerability in uploads', /\b(?:security|vulnerab\w+|cve-\d+)\b/],
        [
          'an attack',
          'SQL injection in search',
          /\b(?:xss|csrf|ssrf|(?:sql|command|code) injection|privilege escalation)\b/,
        ],
        ['encryption', 'Backups are not encrypted', /\b(?:en|de)crypt\w*\b/],
      ],
      'i',
    ),
    path: /\b(?:security|crypto|csrf|sanitiz\w+|encryption|tls|ssl)\b/,
    code: anyOf([
      [
        'TLS without verification',
        'get(url, verify=False)',
        /rejectUnauthorized:\s*false|\bverify\s*=\s*False|InsecureSkipVerify/,
      ],
      ['a command through a shell', 'run(line, shell=True)', /\bshell\s*[=:]\s*[Tt]rue/],
      ['raw HTML in React', '<p dangerouslySetInnerHTML={html} />', /dangerouslySetInnerHTML/],
      ['data that is run as code', 'pickle.loads(body)', /(?<![\w.])eval\(|pickle\.loads?\(/],
    ]),
  },
  migrations: {
    words: anyOf(
      [
        [
          'a migration',
          'The data migration hangs',
          /\b(?:(?:database|db|schema|data) migrations?|migrations? (?:file|script)s?)\b/,
        ],
        ['a change of schema', 'It needs a schema change', /\b(?:alter table|schema changes?)\b/],
      ],
      'i',
    ),
    path: anyOf([
      ['a migration', 'db/migrate/add-tax.rb', /\b(?:migrations?|migrate|alembic)\b/],
      ['a schema', 'db/schema.sql', /\bschema\.(?:sql|prisma|rb)$/],
    ]),
    code: /\balter\s+table\b/i,
  },
  secrets: {
    words: anyOf(
      [
        ['the term itself', 'It logs my password', /\b(?:secrets?|passwords?|credentials?)\b/],
        [
          'a key or token',
          'Rotate the API key',
          /\b(?:(?:api|private|signing)[ _-](?:key|token)s?|access[ _-]tokens?)\b/,
        ],
        ['an access key, but not "to access keys"', 'Our access key leaked', /\b(?:aws|an|the|our) access keys?\b/],
      ],
      'i',
    ),
    path: anyOf([
      ['the term itself', 'config/secrets.yml', /\b(?:secrets?|credentials?|vault)\b/],
      ['a settings file that holds them', 'web/.env', /(?:^|\/)\.(?:env|npmrc|pypirc|netrc)\b/],
      ['a key file', 'certs/server.pem', /\.(?:pem|key|p12)$/],
    ]),
    code: /-----BEGIN [A-Z ]*PRIVATE KEY|\[REDACTED/,
  },
  deletion: {
    words: anyOf(
      [
        ['the term itself', 'Data loss on save', /\bdata loss\b/],
        [
          "deleting people's data",
          'Purge old user accounts',
          /\b(?:delet|purg|wip|eras)(?:e|es|ing) (?:\w+ ){0,2}(?:data|accounts?|users?|records?|rows|backups?)\b/,
        ],
        ['dropping a table', 'Drop the orders table', /\b(?:drop|truncate) (?:the )?(?:\w+ )?(?:table|database)s?\b/],
      ],
      'i',
    ),
    code: anyOf(
      [
        [
          'in SQL',
          'DELETE FROM orders',
          /\b(?:drop\s+(?:table|database|schema|column)|truncate\s+table|delete\s+from)\b/,
        ],
        ['a whole folder', 'rm -rf uploads', /\brm\s+-(?:rf|fr)\b|\brmtree\(/],
      ],
      'i',
    ),
  },
  infrastructure: {
    words: /\b(?:infrastructure|terraform|kubernetes|k8s|helm|deploy(?:s|ing|ments?)?|firewall|ci pipeline)\b/i,
    path: anyOf([
      [
        'CI and git hooks',
        '.github/workflows/test.yml',
        /(?:^|\/)\.(?:github\/(?:workflows|actions)|circleci|ci|husky)\/|\.gitlab-ci|\bjenkinsfile\b/,
      ],
      ['deployment', 'helm/values.yaml', /\b(?:terraform|k8s|kubernetes|helm|ansible|infra|deploy)\b|\.tf$/],
      ['containers', 'docker-compose.yml', /\bdockerfile\b|\bdocker-compose/],
      ['who must review', '.github/codeowners', /\bcodeowners\b/],
    ]),
  },
} satisfies Record<string, Signs>;

/** Phrases in which a sensitive word means something else. They are blanked before prose is searched. */
export const OTHER_SENSES = anyOf(
  [
    [
      'the option of CORS and fetch',
      "credentials: 'include'",
      /\bcredentials["'`]?\s?[:=]\s?["'`]?(?:true|false|include|omit|same-origin)\b/,
    ],
    ['the CORS header', 'Access-Control-Allow-Credentials', /\ballow-credentials\b/],
    [
      'a stripe of colour',
      'The zebra stripe is too dark',
      /\b(?:zebra|row|table|colou?r(?:ed)?|vertical|horizontal)[ -]stripe\b|\bstripe (?:colou?r|width|pattern)\b/,
    ],
    [
      'a figure of speech',
      'It is no secret that builds are slow',
      /\bno secret that\b|\bsecret sauce\b|\bat the helm\b/,
    ],
    ['the helpers of tests', 'Our test infrastructure is slow', /\btest(?:ing)? infrastructure\b/],
  ],
  'gi',
);

/** In a text about CORS, "credentials" names the option that lets a browser send its cookies. */
export const ABOUT_CORS = anyOf(
  [
    ['the term itself', 'CORS fails', /\b(?:cors|cross-origin|preflight)\b/],
    ['its headers', 'Access-Control-Allow-Origin is missing', /\baccess-control-(?:allow|request)-/],
    [
      'an origin, but not the git remote',
      'Reflect the request origin',
      /\b(?:request(?:'s)?|allowed|wildcard|any) origins?\b|\borigin["'`]?: ?["'`*]/,
    ],
  ],
  'i',
);

/** Even in a text about CORS, these sentences are about real credentials. */
export const REAL_CREDENTIALS: NamedPattern[] = [
  [
    'they are at risk',
    'The credentials are logged',
    /\b(?:leak|expos|steal|stole|hard-?cod|rotat|commit|stor(?:e|ing)|log(?:s|ged|ging)\b|plain ?text)/i,
  ],
  [
    'they belong to something',
    'It reads the AWS credentials',
    /\b(?:aws|cloud|database|db|admin|account|service|user(?:'s|s')?|my|our) credentials?\b/i,
  ],
];

export type Area = keyof typeof AREAS;

export interface Sensitive {
  area: Area;
  /** The words, or the part of the path or line, that matched. */
  evidence: string;
}

function matching(kind: keyof Signs, text: string): Sensitive[] {
  return Object.entries<Signs>(AREAS).flatMap(([area, signs]) => {
    const evidence = signs[kind]?.exec(text)?.[0];
    return evidence ? { area: area as Area, evidence } : [];
  });
}

/** If `text` is part of a longer one, pass that as `whole`: an issue's title may say what a word in its body means. */
export function sensitiveInText(text: string, whole = text): Sensitive[] {
  const plain = text.replace(OTHER_SENSES, '_');
  return matching('words', ABOUT_CORS.test(whole) ? withoutCorsOption(plain) : plain);
}

function withoutCorsOption(text: string): string {
  return text
    .split(/(?<=[.!?] |\n)/)
    .map((sentence) =>
      REAL_CREDENTIALS.some(([, , pattern]) => pattern.test(sentence))
        ? sentence
        : sentence.replace(/\bcredentials\b/gi, '_'),
    )
    .join('');
}

export const sensitiveInLine = (line: string): Sensitive[] => matching('code', line);

export function sensitiveInPath(path: string): Sensitive[] {
  // CI runs a workflow even if it is named like a test or a document.
  if ((isTest(path) || isDocument(path)) && !CI_FOLDER.test(path)) return [];
  return matching('path', path.replace(/(?<=[a-z\d])(?=[A-Z])|_/g, '-').toLowerCase());
}
