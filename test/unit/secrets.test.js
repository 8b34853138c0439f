import { runInNewContext } from 'node:vm';
import { LINKS } from '#contracts/secret-links';
import { redactByPatterns } from '#contracts/secret-patterns';
import { RULES } from '#contracts/secret-rules';
import { redactSecrets } from '#contracts/secrets';
import { redactLines } from '../../services/loops/long-text.ts';
import { anyText, fc, holds, prose } from '../support/properties.js';

// The secrets are put together here, so that no scanner takes this file for a leak.
const random = (length) => 'a1B2c3D4e5'.repeat(10).slice(0, length);

const LEAKS = [
  ['export DEMO_API_KEY=§ && run', random(24)],
  ['DB_PASSWORD=§', 'hunter'],
  ['@@ -1 +1 @@\n-§', `hf_${random(30)}`],
  ['{"client_secret": "§"}', 'correct horse battery'],
  ['{\\"apiKey\\":\\"§\\"}', random(12)],
  ['password: §', 'hunter22'],
  ...[
    'API key: §',
    'The API key is §',
    'OPENAI_KEY=§',
    'API_KEY_PROD=§',
    '`API_KEY`: §',
    '--token §',
    'ENV API_KEY §',
    'const apiKey: string = "§"',
    'https://§@git.example.com',

    '_auth=§',
  ].map((frame) => [frame, random(32)]),
  ...[
    '**Password:** §',
    'Uid=a;Pwd=§;Db=x',
    'run --password §',
    'curl -u admin:§ x',
    'mysql -u a -p§',
    "WITH PASSWORD '§'",
    "'password' => '§'",
    '<password>§</password>',
    'name: DB_PASSWORD\n  value: §',
  ].map((frame) => [frame, 'Sup3rS3cret99']),
  ['Cookie: session=§', random(32)],
  ['postgres://app:§@db', 'ab/Cd9xYz12'],
  ['Authorization: Bearer §', 'abcdefghijklmnop'],
  ['DEMO_API_KEY=§', 'super-secret-value'],
  ['TOKEN=§ next', random(100).repeat(9)],
  ['The staging password is §.', 'Tr0ub4dor'],
  ['deploy --token=§ --force', random(16)],
  ['https://x.example/a?token=§&page=2', random(16)],
  ['postgres://app:§@db.example/app', 'p@ssword'],
  ['curl -H "Authorization: Bearer §"', random(30)],
  ['Use § to push', `ghp_${random(36)}`],
  ['key § for the model', `sk-${random(32)}`],
  ['id §.', `AKIA${'Q7'.repeat(8)}`],
  ['the bot uses §', ['xoxb', '1234567890', '1234567890123', random(24)].join('-')],
  ['publish with §', `npm_${random(36)}`],
  ['our own §', `tmem_${'0f'.repeat(32)}`],
  ['cookie §', ['eyJhbGciOiJIUzI1NiJ9', 'eyJzdWIiOiIxMjM0In0', random(20)].join('.')],
  [
    'before\n§\nafter',
    `-----BEGIN RSA PRIVATE KEY-----\n${random(64)}\n${random(40)}==\n-----END RSA PRIVATE KEY-----`,
  ],
  ...['DB_PASSWORD="§"', 'DB_PASSWORD=§', "password: '§'", 'password: §', 'connect(password="§")'].flatMap((frame) =>
    ['k7<Rv9!mQz2#', 'Xy(9!kkT', 'b[7Qz#e1', 'correct-horse-battery-staple'].map((secret) => [frame, secret]),
  ),
  ...[
    'DB_PASSWORD_PROD=§',
    'SMTP_PASS=§',
    'PGPASSWORD=§ psql',
    'spring.datasource.password=§',
    'db:\n  password: §\n  port: 5432',
    'password: |\n  §\nuser: app',
    '- password: >-\n    §\n  user: app',
    '{"name":"DB_PASSWORD","value":"§"}',
    '{\n  "Name": "DB_PASSWORD",\n  "Value": "§"\n}',
    '<add key="DbPassword" value="§" />',
    'user                = app\npassword            = §',
    'DB_PASSWORD                := §',
    'curl -su admin:§ https://example.com',
    "curl -fsSL \\\n  -H 'Accept: text/plain' \\\n  -u 'admin:§' \\\n  https://example.com",
    "mysql -uroot -p'§' shop",
    'mysqldump -h db \\\n  -p"§" shop',
    'docker login -u ci -p § ghcr.io',
    'sql.Open("mysql", "app:§@tcp(db:3306)/shop")',
    'jdbc:oracle:thin:scott/§@//db:1521/orcl',
    'machine example.com login ci password §',
  ].flatMap((frame) => ['qwhzkfmvbtrx', 'Tr0ub4dor&3'].map((secret) => [frame, secret])),
  ['the root password is actually §', 'hunter2024'],
  ['Das Passwort lautet §.', 'Wint3r!sHere9'],
  ['Here is my API key:\n```\n§\n```', random(32)],
  ['      DB_PASSWORD: §', 'my_secret_password'],
  ['"client_secret": "§"', 'marmalade'],
  ['  password: §', 'dz<o*Kx>_8Vx]1Ar'],
  ["grant all on *.* to 'app'@'%' identified by '§';", 'marmalade'],
  ['[![cover](https://ci.example/b.svg?token=§)](https://ci.example)', 'lWZ9OBQ7GM'],
  ['GET /revoke?token=§&next=1', 'abcdefabcdef'],
  ["session({ secret: '§' })", 'my-own-secret'],
  ['APP_KEY=§', `base64:${random(43)}=`],
  ['    client-key-data: §\n    user: a', random(100).repeat(20)],
  ['private_key: |\n  §\nnext: 1', `${random(40)}\n  ${random(40)}`],
  ['SMTP_PASS=§\nSMTP_PORT=587', 'qwhz kfmv btrx plod'],
  ['https://a.blob.core.windows.net/c?sp=r&sig=§&se=2030', `${random(40)}%2B%3D`],
  ['AWS_SECRET_ACCESS_KEY=§', random(40)],
  ['https://§:x-oauth-basic@github.com/a/b', random(40)],
  ['§\nThat key fails, and I do not know why', `-----BEGIN PRIVATE KEY-----\n${random(64)}`],
];

const expectRedacted = (redact, frame, secret) =>
  expect(redact(frame.replace('§', () => secret))).toEqual({ text: frame.replace('§', '[REDACTED]'), redactions: 1 });

test.each(LEAKS)('redacts %j (%#)', (frame, secret) => expectRedacted(redactSecrets, frame, secret));

const EXAMPLES = [...RULES, ...LINKS].map(({ name, example, secret = 'Tr0ub4dor' }) => [name, example, secret]);

test.each(EXAMPLES)('a hook redacts the example of "%s"', (_, example, secret) =>
  expectRedacted(redactByPatterns, example, secret),
);

test.each([`gsk_${random(52)}`, `dckr_pat_${random(27)}`, `hvs.${random(95)}`, `dapi${'0f'.repeat(16)}`])(
  "secretlint adds a vendor's format that we have no rule for (%#)",
  (token) => {
    expect(redactByPatterns(`Use ${token} there`).redactions).toBe(0);
    expectRedacted(redactSecrets, 'Use § there', token);
  },
);

const HARMLESS = [
  'Set API_KEY=$API_KEY, or TOKEN=${{ secrets.TOKEN }}',
  'export DEEPSEEK_API_KEY=<your key>',
  'const token = await getToken(user)',
  'const apiKey = process.env.API_KEY;',
  'The token is refreshed hourly, and the password: required',
  'The token is base64-encoded, and the secret is 256-bit',
  'max_tokens=100000 and token_limit=4096',
  'max_token=100000, first_pass=enabled, imagePullSecret: regcred-v2',
  'The access token is SHA-256 hashed, and the secret is AES-256-GCM encrypted',
  'fetch(url, {credentials: "same-origin"}) gave Unexpected token: "function"',
  'Client(api_key=api_key) and login(user, password=password)',
  'cancellationToken: CancellationTokenSource and token: Promise<Uint8Array>',
  'http://localhost:3000?email=bob@example.com and http://localhost:4873/pkg@1.0.0',
  'The cache_key: user-42 and PRIMARY_KEY=order_id',
  'Fixed in commit 9fceb02d0ae598e95dc970b74767f19372d61af8',
  'Send "Authorization: Bearer TOKEN" with bearer authentication',
  'http://localhost:3000/@scope/package and git@github.com:a/b.git',
  'Use the sk-learn-compatible-estimator-wrapper',
  'GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/key.json',
  'OpenAI(api_key=openai_key)',
  'Client(\n    api_key=other,\n    password=entered\n)',
  '<Login token={sessionToken} password={form.password2} />',
  'docker run -v $PWD:/app/src2 -v ${PWD}:/app/src3 -u 1000:1000 image',
  'MAX_TOKEN=100000 TOKEN_TTL=86400 PASSWORD_MIN_LENGTH=12',
  'password: "Must be at least 8 characters"',
  '{"password": "Mot de passe oublié", "apiKey": "x-api-key"}',
  'DB_PASSWORD_FILE=/run/secrets/db2 and existingSecret: postgres-auth',
  '- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password',
  'password: |\n  {{ .Values.password }}',
  'mysql -u root -p shop && mkdir -pv out',
  'docker login -u ci -p "$TOKEN" && docker run -p 8080:80 web',
  'curl -u user:password, or postgres://user:password@host/db',
  'The password is hashed with argon2id, and the --password flag is gone',
  'A key starts with -----BEGIN PRIVATE KEY----- and we must never log any part of it',
  'const token = tokens[i + 1], secret = this.options.secret2;',
  'The password is *never* logged, the auth is OAuth2.1, and we pass it to 3rd-party code',
  'API_KEY=\nREGION_2=eu1west2b3c4',
  'The user sees width*scaleX2 and isValid2&&isReady, so the token goes to OAuth2Client!',
  'Pass IPv4-mapped addresses, as in append(env, "PWD="+dir), and the login works on Safari17!',
  'The function identified by "repeat" is daysPerYear*24*60 too slow. Closes: Bug#53857',
  'System.Core, Version=4.0.0.0, Culture=neutral, PublicKeyToken=b77a5c561934e089',
  '--- PASS: TestLogin2 (0.01s)',
];

test.each(HARMLESS)('leaves %j alone', (text) => expect(redactSecrets(text)).toEqual({ text, redactions: 0 }));

describe('a secret in any text', () => {
  const always = (check) =>
    holds(prose(20), fc.stringMatching(/^[a-z][A-Za-z0-9]{10,40}7$/), anyText, (before, secret, after) => {
      check(redactSecrets(`${before} SERVICE_TOKEN=${secret} ${after}`).text, secret);
    });

  test('is removed', () => always((text, secret) => expect(text).not.toContain(secret)));

  test('leaves nothing for a second pass', () =>
    always((text) => expect(redactSecrets(text)).toEqual({ text, redactions: 0 })));
});

const FRAGMENTS = [...LEAKS, ...EXAMPLES.map(([, ...example]) => example)]
  .map(([frame, secret]) => frame.replace('§', () => secret.slice(0, 150)))
  .concat(HARMLESS);
/** A jumble is made of pieces of leaks and of harmless code, cut anywhere and pushed together. */
const jumble = fc
  .array(
    fc
      .tuple(fc.constantFrom(...FRAGMENTS), fc.nat(12), fc.nat(12), fc.constantFrom('', ' ', '\n', '"', '=', ':'))
      .map(
        ([text, head, tail, joint]) => text.slice(Math.max(0, head - 6), text.length - Math.max(0, tail - 6)) + joint,
      ),
    { maxLength: 8 },
  )
  .map((pieces) => pieces.join(''));

test('a second pass changes nothing, however secrets touch each other', () => {
  const isSettled = fc.property(jumble, fc.boolean(), (given, keepLines) => {
    const { text } = redactSecrets(given, { keepLines });
    expect(redactSecrets(text, { keepLines })).toEqual({ text, redactions: 0 });
  });
  fc.assert(isSettled, { numRuns: 2000 });
});

// In linear time each text takes a fraction of a second. In quadratic time it takes minutes, and the limit stops it.
test('a long run of any piece of a secret does not hang it', () => {
  const hints = RULES.flatMap((rule) => rule.hints).join(' ');
  const run = fc.tuple(fc.constantFrom(...FRAGMENTS), fc.nat(40), fc.integer({ min: 1, max: 30 }));
  const ends = fc.property(run, ([text, from, length]) => {
    const start = from % text.length;
    const hostile = `${hints}\n${text.slice(0, start)}${''.padEnd(500_000, text.slice(start, start + length))}`;
    const result = runInNewContext('redactSecrets(hostile)', { redactSecrets, hostile }, { timeout: 20_000 });
    expect(result.text.startsWith(hints.slice(0, 10))).toBe(true);
  });
  fc.assert(ends, { numRuns: 30, endOnFailure: true });
});

describe('text that uncovers one more secret at each pass', () => {
  const findMore = (text) => (text.includes('x') ? [[text.indexOf('x'), text.indexOf('x') + 1]] : []);

  test('is redacted again until it settles', () => {
    expect(redactByPatterns('a x x', { findMore }).text).toBe('a [REDACTED] [REDACTED]');
  });

  test('is removed whole if it does not settle', () => {
    expect(redactByPatterns(`a${' x'.repeat(50)}`, { findMore }).text).toBe('[REDACTED]');
  });
});

test('a text changes exactly when a redaction is counted', () => {
  holds(jumble, (given) => {
    const { text, redactions } = redactSecrets(given);
    if (redactions === 0) expect(text).toBe(given);
    else expect(text).not.toBe(given);
  });
});

test('what is not replaced by a marker stays as it was, in order', () => {
  holds(jumble, (given) => {
    const { text } = redactSecrets(given);
    let position = 0;
    for (const kept of text.split('[REDACTED]')) {
      position = given.indexOf(kept, position);
      expect(position).toBeGreaterThanOrEqual(0);
      position += kept.length;
    }
  });
});

test('with keepLines, the number of lines stays', () => {
  holds(jumble, (given) => {
    expect(redactSecrets(given, { keepLines: true }).text.split('\n')).toHaveLength(given.split('\n').length);
  });
});

test('a long text is not cut between a name and the block under it', async () => {
  const block = `password: |\n${`  ${random(60)}\n`.repeat(10)}`;
  for (const before of [2614, 2617, 2620]) {
    const text = `${'.'.repeat(99)}\n`.repeat(before) + block + 'after\n'.repeat(500);
    expect((await redactLines(text)).includes(random(60))).toBe(false);
  }
});

test('a generated password goes from a quoted setting, whatever symbols it has', () => {
  const password = fc.stringMatching(/^[A-Za-z]\d[A-Za-z\d!#%&()*+,:;<=>?@[\]^_{|}~-]{8,30}[A-Z]$/);
  const frame = fc.constantFrom('DB_PASSWORD="§"', "password: '§'", '{"smtpPass": "§"}', "mysql -p'§'");
  holds(frame, password, (chosen, secret) => expectRedacted(redactSecrets, chosen, secret));
});
