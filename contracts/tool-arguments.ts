/** The arguments of our MCP tools that are not text. */
const NOT_TEXT = [
  'tags',
  'files',
  'sources',
  'asker',
  'limit',
  'budget',
  'version',
  'expectedVersion',
  'raw',
  'llm',
  'dryRun',
  'suggestTags',
];
const LISTS = ['tags', 'files'];

/** Repairs arguments as models and their clients send them: null for a missing value, and lists and numbers as text. */
export function tidyArguments(given: unknown): unknown {
  if (typeof given !== 'object' || given === null || Array.isArray(given)) return given ?? {};
  const entries = Object.entries(given).filter(([, value]) => value !== null);
  return Object.fromEntries(
    entries.map(([name, value]) => [name, typeof value === 'string' ? fromText(name, value) : value]),
  );
}

function fromText(name: string, text: string): unknown {
  const isJson = name === 'supersedes' ? text.startsWith('[') : NOT_TEXT.includes(name);
  if (LISTS.includes(name) && !text.trim().startsWith('['))
    return name === 'tags' ? text.split(',').filter((tag) => tag.trim()) : [text];
  try {
    return isJson ? JSON.parse(text) : text;
  } catch {
    // The text is passed on, so that the tool's schema refuses it and says what it takes.
    return text;
  }
}
