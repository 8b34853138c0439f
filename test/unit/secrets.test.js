import { redactSecrets } from '#contracts/secrets';
import { anyText, fc, holds, prose } from '../support/properties.js';

// Put together here, so that no scanner takes this file for a leak.
const random = (length) => 'a1B2c3D4e5'.repeat(10).slice(0, length);

test.each([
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
  ['Cookie: §', `session=${random(32)}`],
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
])('redacts %j', (frame, secret) => {
  expect(redactSecrets(frame.replace('§', secret))).toEqual({ text: frame.replace('§', '[REDACTED]'), redactions: 1 });
});

test.each([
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
])('leaves %j alone', (text) => expect(redactSecrets(text)).toEqual({ text, redactions: 0 }));

test('a secret goes from any text, and a second pass changes nothing', () => {
  holds(prose(20), fc.stringMatching(/^[a-z][A-Za-z0-9]{10,40}7$/), anyText, (before, secret, after) => {
    const { text } = redactSecrets(`${before} SERVICE_TOKEN=${secret} ${after}`);
    expect(text).not.toContain(secret);
    expect(redactSecrets(text)).toEqual({ text, redactions: 0 });
  });
});
