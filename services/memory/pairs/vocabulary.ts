import { stem } from 'porter2';

/** Groups are separated by spaces, and the words of a group by slashes. */
const groupsOf = (list: string): string[][] => list.split(/\s+/).map((group) => group.split('/'));

const SYNONYMS = new Map(
  groupsOf(`repository/repo database/db directory/folder/dir configuration/config production/prod development/dev
    environment/env documentation/docs application/app dependency/dep postgres/postgresql/pg kubernetes/k8s
    node/nodejs javascript/js typescript/ts mongodb/mongo maximum/max minimum/min delete/remove/erase allow/permit
    forbid/forbidden/prohibit/ban/disallow start/begin/began/begun big/large fast/quick
    fix/repair choose/chose/chosen/pick mandatory/compulsory/obligatory run/ran write/wrote/written
    build/built send/sent keep/kept take/took/taken make/made go/went/gone give/gave/given hold/held lead/led
    break/broke/broken find/found get/got lose/lost pay/paid hide/hid/hidden child/children bug/defect`).flatMap(
    ([first, ...others]) => others.map((word) => [stem(word), stem(first!)] as const),
  ),
);

/** Returns one term for all forms of a word and its common synonyms. */
export function termOf(word: string): string {
  const stemmed = /^[a-z]+$/.test(word) ? stem(word) : word;
  return SYNONYMS.get(stemmed) ?? stemmed;
}

const termsOf = (list: string): Set<string> => new Set(list.split(/\s+/).map(termOf));

/**
 * Only states and rulings are listed, and not actions: "start the server" and "stop the server" are both good advice.
 */
const OPPOSITES = new Set(
  groupsOf(`on/off up/down enable/disable allow/forbid allow/deny allow/block grant/deny required/optional
    mandatory/optional true/false before/after public/private internal/external sync/async synchronous/asynchronous
    include/exclude accept/reject approve/reject pass/fail succeed/fail success/failure more/less more/fewer most/least
    ascending/descending open/closed full/empty present/absent visible/hidden shown/hidden fast/slow faster/slower
    high/low higher/lower highest/lowest big/small larger/smaller largest/smallest long/short longest/shortest
    early/late earlier/later first/last oldest/newest best/worst better/worse good/bad right/wrong easy/hard
    easy/difficult cheap/expensive strong/weak strict/lenient inside/outside above/below
    manual/automatic manually/automatically eager/lazy static/dynamic explicit/implicit local/remote online/offline
    stateful/stateless uppercase/lowercase absolute/relative permanent/temporary stable/flaky same/different
    supported/deprecated recommended/discouraged encouraged/discouraged free/paid
    positive/negative major/minor common/rare always/rarely keep/delete add/delete`)
    .map((pair) => pair.map(termOf))
    .flatMap(([a, b]) => [`${a} ${b}`, `${b} ${a}`]),
);
/**
 * Matches the prefix of "unencrypted", "disallow" or "invalid". "In" and "im" negate only adjectives, since "import" is
 * no opposite of "port".
 */
const NEGATING_PREFIX =
  /^(?:un|non|dis(?!play|cover|patch|card|miss|clos)|i[nmlr](?=.*(?:ble|ive|ent|ant|ct|ete|id|ure|ate|al|ar)$))(?=.{4})/;

export function areOpposites(a: { term: string; written: string }, b: { term: string; written: string }): boolean {
  const negates = (written: string, term: string): boolean =>
    NEGATING_PREFIX.test(written) && termOf(written.replace(NEGATING_PREFIX, '')) === term;
  return OPPOSITES.has(`${a.term} ${b.term}`) || negates(a.written, b.term) || negates(b.written, a.term);
}

/** A team picks one member of each family for a job, so two members can contradict each other. */
const FAMILIES = new Map(
  groupsOf(`monday/tuesday/wednesday/thursday/friday/saturday/sunday hourly/daily/weekly/monthly/quarterly/yearly
    npm/pnpm/yarn/bun pip/poetry/uv/pipenv/conda maven/gradle/bazel webpack/vite/rollup/esbuild/parcel
    jest/vitest/mocha/jasmine pytest/unittest cypress/playwright/selenium react/vue/angular/svelte
    postgres/mysql/mariadb/sqlite/mongodb/dynamodb/oracle/cassandra redis/memcached/valkey kafka/rabbitmq/nats/sqs
    aws/gcp/azure/heroku/vercel/netlify github/gitlab/bitbucket jenkins/circleci/travis/buildkite
    python/java/rust/ruby/kotlin/scala/php/golang/typescript/javascript django/flask/fastapi nginx/apache/caddy
    json/yaml/toml/xml/protobuf grpc/graphql/soap tabs/spaces camelcase/pascalcase/snake_case/kebab-case
    squash/rebase utc/cet/pst/est bcrypt/scrypt/argon2/md5 mit/gpl/bsd`).flatMap((family) =>
    family.map((word) => [termOf(word), family[0]!] as const),
  ),
);
export const familyOf = (term: string): string | undefined => FAMILIES.get(term);

/**
 * Returns whether the word names an environment or a platform. A statement that names one is an exception to one that
 * does not.
 */
export const isSetting = ({ written }: { written: string }): boolean =>
  /^(?:production|prod|staging|development|dev|locally|sandbox|ci|windows|linux|macos|ios|android)$/.test(written);

/** These verbs allow only one answer: what is owned by Payments is not owned by Search. */
export const EXCLUSIVE_VERBS = termsOf(
  `own maintain lead manage host live locate base store keep write create author develop design make
  name rename default set pin license deploy run listen publish release`,
);
/** These verbs allow many answers: a library can support both Python and Java. */
export const OPEN_VERBS = termsOf('support accept include contain handle call read');
/** These nouns have one value at a time. */
export const ATTRIBUTES = termsOf(
  `default primary main owner maintainer lead manager author contact branch region zone timezone host port name format
  language licence license level provider backend engine framework algorithm encoding currency prefix`,
);
/** These verbs are enough to find where the subject of most notes ends. */
export const COMMON_VERBS = termsOf(
  `use run live own require retry call send take keep store support return listen expire go happen start hold allow
  depend default write read contain include accept serve handle maintain manage lead ship belong work
  enable disable forbid deny exclude reject`,
);
