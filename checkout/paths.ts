// What a file is, as far as its path tells.
import { anyOf } from '#contracts/patterns';

export const TEST_NAME = anyOf([
  ['a prefix', 'shop/test_cart.py', /(?:^|\/)test_[^/]*$/],
  ['a fixed name', 'shop/conftest.py', /(?:^|\/)(?:conftest\.py|tests?\.\w+)$/],
  ['a suffix', 'src/cart.spec.ts', /(?:^|\/)[^/]*[._-](?:test|spec)s?\.\w+$/],
  ['a suffix in camel case', 'src/CartTest.java', /(?:^|\/)[^/]*[a-z]Tests?\.\w+$/],
]);
/** Every file in such a folder counts as a test: `tests/cart.py`. */
const TEST_FOLDER = /(?:^|\/)(?:tests?|testing|__tests__|specs?|e2e|testdata|fixtures)\//i;
/** A file that pins the versions of dependencies: `yarn.lock`, `go.sum`. */
const LOCK_FILE =
  /(?:^|\/)(?:[^/]+\.lockb?|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|[^/]*\.lockfile|packages\.lock\.json)$/i;
/** A file that declares dependencies: `package.json`, `requirements-dev.txt`. */
const MANIFEST =
  /(?:^|\/)(?:package\.json|pyproject\.toml|setup\.(?:py|cfg)|requirements[^/]*\.(?:txt|in)|Pipfile|Cargo\.toml|go\.mod|Gemfile|composer\.json|pom\.xml|build\.gradle(?:\.kts)?|mix\.exs|[^/]+\.csproj)$/i;
/** Prose, or any file in a folder of documents: `README.md`, `docs/conf.py`. */
const DOCUMENT = /\.(?:md|mdx|rst|adoc)$|(?:^|\/)docs?\//i;
/** A file that the team does not write: `vendor/a.go`, `app.min.js`, `api.pb.go`. */
const GENERATED =
  /(?:^|\/)(?:node_modules|vendor|third_party|dist|__snapshots__)\/|\.(?:min\.\w+|map|snap|pb\.go)$|_pb2\.py$/i;
/** The extensions of programming languages. */
const CODE =
  /\.(?:[cm]?[jt]sx?|py[ix]?|go|rs|rb|php|java|kts?|scala|swift|cs|c|cc|cpp|cxx|h|hpp|m|mm|exs?|erl|hs|ml|clj|dart|lua|pl|r|jl|sh|sql|vue|svelte)$/i;
/** A folder such as `examples/`. Below `src/` it does not count, because `com/example` is a Java package. */
const EXAMPLE_FOLDER = /(?:^|\/)(?:examples?|samples?|demos?|docs?[_-]\w+|bench(?:es|marks?)?)\//i;

export const isTest = (path: string): boolean => TEST_FOLDER.test(path) || TEST_NAME.test(path);
export const isLockFile = (path: string): boolean => LOCK_FILE.test(path);
export const isManifest = (path: string): boolean => MANIFEST.test(path);
export const isDocument = (path: string): boolean => DOCUMENT.test(path);
export const isGenerated = (path: string): boolean => GENERATED.test(path) || isLockFile(path);
export const isCode = (path: string): boolean => CODE.test(path) && !isGenerated(path);
export const isExample = (path: string): boolean => EXAMPLE_FOLDER.test(path.split('/src/')[0] + '/');
