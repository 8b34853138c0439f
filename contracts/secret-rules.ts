/** Secrets known by their own shape or by their place, where secretlint has no rule or a hook needs one without it. */
import {
  either,
  isLocation,
  isMixed,
  isNoise,
  isPlaceholder,
  isRandom,
  isStrongPassword,
  JUDGED_LENGTH,
  type Range,
} from './secret-values.ts';

interface Rule {
  name: string;
  /** The rule runs only on text that has one of these, in any case. Compiling every pattern would slow a hook. */
  hints: string[];
  /** `§` stands for the secret. Where the rule needs one of a certain shape, `secret` gives it. */
  example: string;
  secret?: string;
  /** Limits the rule to the passages that this finds, such as one command. */
  within?: RegExp;
  /** Its last group that took part is the secret. Each repeat is bounded or is consumed, which keeps time linear. */
  pattern: RegExp;
  accepts?: (secret: string) => boolean;
}

/** Builds a pattern that matches from a program's name to the end of its command, over continued lines. */
const command = (program: string): RegExp =>
  new RegExp(String.raw`(?<![\w-])(?:${program})(?:\.exe)?(?= )(?:\\\r?\n|(?! [&|]|; )[^\n]){1,4000}`, 'g');

/** Builds a pattern that captures the shell word after `lead`, quoted or not. */
const wordAfter = (lead: string): RegExp =>
  new RegExp(String.raw`${lead}(?:'([^'\n]{1,300})'|\\?"([^"\n]{1,300}?)\\?"|(?!-)([^\s"'\x60\\]{1,300}))`, 'dg');

/** What separates a flag from its value: a space, `=` or a continued line. */
const GAP = String.raw`(?:[ =]|\s{0,4}\\\r?\n\s{0,40})`;

/** Builds a pattern that captures the password in `user:password` after a flag. */
const loginAfter = (flag: string, separator = ':'): RegExp => {
  const user = String.raw`[^\s"'${separator}]{0,100}${separator}`;
  return new RegExp(
    String.raw`\s(?:${flag})${GAP}?(?:'${user}([^'\n]{1,300})'|\\?"${user}([^"\n]{1,300}?)\\?"|${user}["']?([^\s"'\x60\\]{1,300}))`,
    'dg',
  );
};

/** Rules out what is no password: manuals write "password" where one goes, and a sentence may go on after a flag. */
const isPassword = (value: string): boolean =>
  value.length >= 3 &&
  !/^(?:pass(?:word|wd)?|pwd|token|[A-Z_]+|flag|option|and|the|for|with|\d+:\d+)[.,;:)]?$/.test(value) &&
  !isLocation(value);

/** A word of a sentence, a command or a call, without the punctuation around it. */
const WORD = /(?<![^\s"'`(,:])([^\s"'`(),:;]{7,200}[^\s"'`(),:;.])(?=[\s"'`),;]|\.?$|\. )/dg;

/**
 * Whether the value is a key by its shape alone. Hex counts at 32 digits only, since other lengths are usually commits
 * or digests.
 */
const isBareKey = (value: string): boolean =>
  /^[\da-f]{32}$/.test(value) ||
  (/^(?=.*[a-z])(?=.*[A-Z])(?=(?:\D*\d){3})[A-Za-z\d]{24,}$/.test(value) && isRandom(value));

const TOKEN_PREFIX = either([
  // OpenAI, Anthropic and Hugging Face.
  /sk-|hf_/,
  // Stripe and Shopify.
  /[sr]k_(?:live|test)_|whsec_|shp(?:at|ca|pa|ss)_/,
  // GitHub, GitLab, npm and PyPI.
  /gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-|npm_(?=[A-Za-z\d]{36})|pypi-AgE/,
  // Google, DigitalOcean and Tailscale.
  /AIza|GOCSPX-|ya29\.|do[opr]_v1_|tskey-/,
  // Slack, Atlassian and Linear.
  /xox[abeprs]-|ATATT3|lin_api_/,
  // age, 1Password and this product.
  /AGE-SECRET-KEY-|ops_eyJ|tmem_/,
]);

/** The examples build their secrets from this, so that no scanner takes them for real ones. */
const SAMPLE = 'a1B2c3D4e5'.repeat(4);

export const RULES: Rule[] = [
  {
    name: 'private key',
    hints: ['private key'],
    example: 'key = §',
    secret: `-----BEGIN EC PRIVATE ${'KEY'}-----\n${SAMPLE}\n-----END EC PRIVATE KEY-----`,
    // A key that was cut short has no last line, and ends with its last long word.
    pattern:
      /(-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:(?:[^-]|-(?!----)){20,16000}?-{5,6}END [A-Z\d ]{0,50}-----|(?:(?:[\s"'+>#*,-]|\\[nr]|\d{1,6}[\t→:]|(?:Proc-Type|DEK-Info|Version): .{1,80}){0,40}[A-Za-z\d+/=]{16,}){1,400}))/dg,
    accepts: (key) => /[A-Za-z\d+/]{16}/.test(key.slice(30)),
  },
  {
    name: 'PuTTY private key',
    hints: ['private-lines'],
    example: 'Private-Lines: 1\n§\nPrivate-MAC: 00',
    secret: SAMPLE,
    pattern: /Private-Lines: \d{1,3}\r?\n([A-Za-z\d+/=]+(?:\r?\n[A-Za-z\d+/=]+(?![\w-])){0,200})/dg,
  },
  {
    name: 'JSON Web Token',
    hints: ['.eyj'],
    example: 'cookie §',
    secret: `eyJ${SAMPLE}.eyJ${SAMPLE}.${SAMPLE}`,
    pattern: /(?<!\w|[\w-]-)(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})/dg,
  },
  {
    // A hook has these without secretlint, which also misses a token that is cut short or of a newer length.
    name: 'token with a known prefix',
    hints: ['_', '-', 'aiza', 'ya29.', 'atatt3'],
    example: 'Use § to push',
    secret: `ghp_${SAMPLE}`,
    pattern: new RegExp(String.raw`(?<!\w|[\w-]-)((?:${TOKEN_PREFIX.source})(?=[\w-]{0,60}[A-Z\d])[\w-]{20,})`, 'dg'),
  },
  {
    name: 'AWS access key id',
    hints: ['akia', 'asia'],
    example: 'id §.',
    secret: `AKIA${'Q7'.repeat(8)}`,
    pattern: /\b((?:AKIA|ASIA)[A-Z0-9]{16})\b/dg,
  },
  {
    name: 'password in a URL',
    hints: ['@'],
    example: 'postgres://app:§@db/shop',
    pattern:
      /:\/\/[^\s:/[]{0,200}:(?!\d+[/?#])(?!\/\/)([^\s"`]{1,300}?)@(?=[\w[$<{/][^\s@/"',]{0,255}(?:[\s/"',]|$))/dg,
    accepts: (value) => !/^(?:pass(?:word)?|pwd|x-oauth-basic)$/i.test(value),
  },
  {
    name: 'token as the user of a URL',
    hints: ['@'],
    example: 'https://§@git.example.com',
    secret: SAMPLE,
    pattern: /:\/\/(\w{24,300})(?::(?:x-oauth-basic)?)?@/dg,
  },
  {
    name: 'signature of a URL',
    hints: ['sig=', 'signature='],
    example: 'https://a.blob.core.windows.net/b?sv=2022-11-02&sig=§&sp=r',
    secret: `${SAMPLE}%3D`,
    pattern: /(?:[?&;]|\\u0026)(?:sig|(?:X-Amz-|X-Goog-)?Signature)=([\w%+/=~-]{16,})/dgi,
  },
  {
    name: 'webhook URL',
    hints: ['hook', 'telegram'],
    example: 'https://discord.com/api/webhooks/1234/§',
    secret: SAMPLE,
    pattern:
      /(?:\/api\/webhooks\/\d{1,30}\/|hooks\.slack\.com\/[a-z]{1,20}\/|\/IncomingWebhook\/|api\.telegram\.org\/bot)([\w:/-]{20,})/dg,
    accepts: (path) => /\d/.test(path),
  },
  {
    name: 'Go data source name',
    hints: ['@tcp', '@unix', '@cloudsql'],
    example: 'app:§@tcp(db:3306)/shop',
    pattern: /(?<![\w.-])[\w.-]{1,100}:(?!\/\/)([^\s"'`]{1,200}?)@(?:tcp[46]?|unix|cloudsql)\(/dg,
    within: /(?<!\S)(?=\S{1,400}?@(?:tcp[46]?|unix|cloudsql)\()\S{1,600}/g,
    accepts: isPassword,
  },
  {
    name: 'Oracle login',
    hints: ['oracle', 'sqlplus', 'expdp', 'impdp'],
    example: 'jdbc:oracle:thin:scott/§@db:1521:orcl',
    pattern:
      /(?:jdbc:oracle:\w{1,8}:|\b(?:sqlplus|expdp|impdp) (?:-\w{1,10} ){0,3})[\w$#]{1,60}\/(?:\\?"([^"\n]{1,200}?)\\?"|([^\s"']{1,200})@|([^\s"'`@]{1,200}))/dg,
    accepts: isPassword,
  },
  {
    name: 'Authorization header',
    hints: ['authorization'],
    example: 'Authorization: Basic §',
    secret: 'YWRtaW46aHVudGVy',
    pattern:
      /Authorization\\?["']?\]?(?: ?[:=,] ?| )\\?["'`]?(?:(?:Basic|Bearer|Token|Api-?Key|Bot|SSWS) ([\w.~+/:|-]{8,}=*)|(?=[\w.-]{0,60}\d)([\w.~+/-]{20,}=*)(?![ (]\w))/dgi,
    accepts: (value) => !/^(?:[A-Z_]+|[a-z]{1,11}\.?|[a-z_-]*token|authentication)$/.test(value),
  },
  {
    name: 'bearer token',
    hints: ['bearer'],
    example: 'Send Bearer § with it',
    secret: SAMPLE,
    pattern: /\bBearer (?=[\w.~+/-]{0,200}[\d=])([\w.~+/|-]{12,}=*)/dg,
  },
  {
    name: 'cookie',
    hints: ['cookie', ' -b '],
    example: 'Cookie: theme=dark; session=§; lang=en',
    secret: SAMPLE,
    within: /\bCookie["']?: [^\n]{1,8000}|\s(?:-b|--cookie) [^\n]{1,8000}/gi,
    pattern: /[\s;"'][\w.-]{1,100}=([^\s;"'\\]{16,})/dg,
    accepts: (value) => /\d/.test(value) || isRandom(value),
  },
  {
    name: 'netrc entry',
    hints: ['machine', 'login'],
    example: 'machine api.example.com\n  login ci\n  password §',
    pattern: wordAfter(
      String.raw`\b(?:machine\s{1,20}\S{1,200}\s{1,20}login\s{1,20}\S{1,200}|machine\s{1,20}\S{1,100}\.\S{1,100}|default\s{1,20}login\s{1,20}\S{1,200})\s{1,20}password\s{1,20}`,
    ),
    accepts: isPassword,
  },
  {
    name: 'pgpass line',
    hints: [':'],
    example: 'db.example.com:5432:shop:app:§',
    pattern:
      /(?<![^\s"'])[\w.*-]{1,200}:(?:\d{4,5}|\*):(?:[A-Za-z_][\w-]{0,62}|\*):(?:[A-Za-z_][\w.@-]{0,62}|\*):([^\s"']{4,200})/dg,
    accepts: (value) => isPassword(value) && !/^[\da-f*]{0,4}:/i.test(value),
  },
  {
    name: 'password hash',
    hints: ['$'],
    example: 'admin:§',
    secret: `$apr1$salt$${SAMPLE}`,
    pattern: /(?<![\w$])(\$(?:2[abxy]|apr1|[156y]|argon2i?d?)\$(?:[\w=,./+]{1,50}\$){1,3}[\w./+]{20,})/dg,
  },
  {
    name: 'password in SQL',
    hints: ['identified', " password '", ' password "'],
    example: "CREATE USER app IDENTIFIED BY '§';",
    pattern:
      /\b(?:IDENTIFIED(?<=(?:\b(?:USER|EXISTS|TO) \S{1,100}|['\x60]|\n)\s{0,20}IDENTIFIED) (?:WITH \w{1,40} )?BY|(?:WITH|LOGIN|ENCRYPTED|(?:USER|ROLE) \S{1,60}) PASSWORD) (?:'([^'\n]{1,200})'|"([^"\n]{1,200})"|(?=\w{0,60}\d)(\w{6,60});)/dgi,
    accepts: isPassword,
  },
  {
    name: 'data of a Kubernetes Secret',
    hints: ['kind: secret'],
    example: 'kind: Secret\nmetadata:\n  name: db\ndata:\n  url: §',
    secret: 'cG9zdGdyZXM6Ly9kYg==',
    // `kubectl get` sorts the keys, and so puts the data before the kind.
    within:
      /^kind: Secret\r?\n(?:(?!---|kind:|data:|stringData:).*\r?\n){0,40}(?:data|stringData):(?:\r?\n .*){1,200}|^data:(?:\r?\n .*){1,200}(?=\r?\nkind: Secret\b)/gm,
    pattern:
      /^ {1,8}(?!name:|namespace:)[\w.-]{1,200}: ["']?((?:[A-Za-z\d+/]{4}){1,2000}[A-Za-z\d+/]{2}[A-Za-z\d+/=]{2})["']?$/dgm,
    accepts: (value) => /[A-Z]/.test(value),
  },
  {
    name: 'user and password as a pair in code',
    hints: ['auth=', 'auth =', 'auth(', 'credential', '.login('],
    example: 'requests.get(url, auth=("admin", "§"))',
    pattern: /(?:auth ?= ?|BasicAuth|Credentials?|\.login)\( ?["'][^\s"']{1,100}["'], ?["']([^\s"']{1,200})["']/dg,
    accepts: isPassword,
  },
  {
    name: 'user and password as a pair in prose',
    hints: ['in with', 'in as', 'in is', 'in:', 'cred'],
    example: 'Log in with admin / §',
    pattern:
      /\b(?:log ?in|sign in|creds|credentials)(?: (?:with|as|are|is)|:){1,2} `?[\w.@+-]{1,100}`?(?: ?\/ ?|:)`?([^\s`/]{5,100}[^\s`/.,)])/dgi,
    accepts: (value) => isMixed(value) && /\d/.test(value),
  },
  {
    name: 'login given to curl',
    hints: ['curl'],
    example: 'curl https://example.com \\\n  -su admin:§',
    within: command('curl'),
    pattern: loginAfter('-[a-zA-Z]{0,8}[uU]|--(?:proxy-)?user'),
    accepts: isPassword,
  },
  {
    name: 'login given to HTTPie',
    hints: ['http ', 'https ', 'xh '],
    example: 'http -a admin:§ example.com',
    within: command('https?|xh'),
    pattern: loginAfter('-a|--auth'),
    accepts: isPassword,
  },
  {
    name: 'login given to Samba',
    hints: ['smbclient', 'rpcclient'],
    example: 'smbclient //files/share -U admin%§',
    within: command('smbclient|rpcclient'),
    pattern: loginAfter('-U|--user', '%'),
    accepts: isPassword,
  },
  {
    // With a space after it, `-p` asks for the password and the next word is the database.
    name: 'password joined to -p',
    hints: ['-p'],
    example: "mysql -u root -p'§' shop",
    within: command(String.raw`mysql\w{0,10}|mariadb(?:-\w{1,10})?|7za?|unrar`),
    pattern: wordAfter(String.raw`\s-p`),
    accepts: isPassword,
  },
  {
    name: 'password after -p',
    hints: ['-p'],
    example: 'docker login -u ci -p § registry.example.com',
    within: command(
      String.raw`(?:docker|podman|buildah|skopeo|nerdctl|oras|crane|registry|oc|az|acr|cf) login|mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell`,
    ),
    pattern: wordAfter(String.raw`\s-p${GAP}`),
    accepts: isPassword,
  },
  {
    name: 'password after -P',
    hints: ['-p'],
    example: 'sqlcmd -S db -U sa -P §',
    within: command('sqlcmd|bcp|ipmitool|mosquitto_[ps]ub|zip|unzip'),
    pattern: wordAfter(String.raw`\s-P${GAP}?`),
    accepts: isPassword,
  },
  {
    name: 'password given to Redis',
    hints: ['-cli'],
    example: 'redis-cli -h cache -a § ping',
    within: command('(?:redis|valkey)-cli'),
    pattern: wordAfter(String.raw`\s(?:-a|AUTH)${GAP}`),
    accepts: isPassword,
  },
  {
    name: 'password in redis.conf',
    hints: ['requirepass', 'masterauth'],
    example: 'requirepass §',
    pattern: /^(?:requirepass|masterauth) "?([^\s"]{1,300})"?\r?$/dgm,
    accepts: isPassword,
  },
  {
    name: 'value before its name',
    hints: ['"value"'],
    example: '{"value": "§", "name": "DB_PASSWORD"}',
    pattern:
      /"value": ?"([^"\n]{4,2000})",\s{0,60}"(?:name|key)": ?"[\w.-]{0,60}(?:password|secret|token|api_?key)"/dgi,
  },
  {
    name: 'password given to LDAP',
    hints: ['ldap'],
    example: 'ldapsearch -D cn=admin -w § uid=a',
    within: command('ldap[a-z]{3,8}'),
    pattern: wordAfter(String.raw`\s-w${GAP}`),
    accepts: isPassword,
  },
  {
    name: 'password at a fixed place in a command',
    hints: ['sshpass', 'htpasswd', 'rabbitmqctl', 'vault login', 'pass:'],
    example: 'sshpass -p § ssh -p 2222 host',
    pattern: wordAfter(
      String.raw`\b(?:sshpass -p ?|htpasswd -[a-zA-Z]{0,4}b[a-zA-Z]{0,4} (?:\S{0,100}[./]\S{1,100} )?[\w-]{1,60} |rabbitmqctl (?:add_user|change_password) \S{1,60} |vault login (?=\S{20})|pass(?:in|out|word)? ["']?pass:)`,
    ),
    accepts: isPassword,
  },
  {
    name: 'password piped to a command',
    hints: ['|'],
    example: 'echo "§" | docker login -u ci --password-stdin',
    pattern:
      /\b(?:echo(?: -n)?|printf) (?:'([^'\n]{1,300})'|"([^"\n]{1,300})"|([^\s"']{1,300})) ?\| ?(?:sudo -S|(?:sudo )?chpasswd|[^\n|]{0,200}--(?:password-stdin|with-token))/dg,
    accepts: isPassword,
  },
  {
    name: 'password after a user, in any command',
    hints: [' -p ', '--user'],
    example: 'influx setup -u admin -p §',
    pattern: wordAfter(String.raw`\s(?:-u|--user(?:name)?) (?:\S{1,100} -[pP] |[\w.-]{1,60}:)`),
    accepts: (value) => isMixed(value) && !/[:/=.]/.test(value),
  },
  {
    // This needs no grammar, so it covers other languages, and sentences, calls and commands that no rule knows.
    name: 'strong password or generated key soon after a word such as token',
    hints: ['pass', 'secret', 'token', 'bearer', 'cred', 'login', 'user', 'secure', 'connect', 'key'],
    example: 'You can use my token for now, it should be §',
    secret: SAMPLE,
    within:
      /(?:passw|_pass|secret|token|bearer|cred(?:s|ential)|login|\buser\b|securestring|connect(?:ion)?\(|\b(?:api|my|the) key)[^\n]{1,60}\S{0,200}/gi,
    pattern: WORD,
    accepts: (value) => isStrongPassword(value) || isBareKey(value),
  },
  {
    name: 'strong password or generated key just before a word such as token',
    hints: ['password', 'secret', 'token', 'key'],
    example: 'Use § as the staging token',
    secret: SAMPLE,
    pattern:
      /(?<![^\s"'`])([^\s"'`]{8,200})["'`]? \(?(?:as|is|that's)(?: [\w-]{1,20}){1,4}? (?:password|secret|token|key)\b/dg,
    accepts: (value) => isStrongPassword(value) || isBareKey(value),
  },
  {
    name: 'strong password anywhere',
    hints: ['!', '#', '%', '&', '*', '^'],
    example: 'la contraseña es §',
    secret: 'Wint3r!sHere9',
    within: /(?<!\S)(?=\S{1,80}?[!#%&*^])\S{10,80}(?!\S)/g,
    pattern: WORD,
    // With no word such as "password" near it, the value must be one that no expression or name could be.
    accepts: (value) => isStrongPassword(value) && (isNoise(value) || /\w!\w/.test(value)),
  },
];

export function* ruleRanges(text: string): Generator<Range> {
  const lowerCase = text.toLowerCase();
  for (const { hints, within, pattern, accepts } of RULES) {
    if (!hints.some((hint) => lowerCase.includes(hint))) continue;
    const passages = within ? matchesOf(within, text) : [{ 0: text, index: 0 }];
    for (const { 0: passage, index: offset } of passages) {
      for (const { indices } of matchesOf(pattern, passage)) {
        const [start, end] = indices!.findLast(Boolean)!;
        const secret = passage.slice(start, Math.min(end, start + JUDGED_LENGTH));
        if ((accepts?.(secret) ?? true) && !isPlaceholder(secret)) yield [offset + start, offset + end];
      }
    }
  }
}

/** Unlike `matchAll`, it does not copy the pattern, which costs more than searching a short text. */
function matchesOf(pattern: RegExp, text: string): RegExpExecArray[] {
  const matches = [];
  for (let match; (match = pattern.exec(text));) matches.push(match);
  return matches;
}
