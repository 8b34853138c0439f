// What we write into a user's files is marked, so that it is never read back as the repository's own words.

/** Each file of a Markdown export has this key in its front matter. Its value is a digest that reveals an edit. */
export const EXPORT_KEY = 'team-memory';

export const BLOCK_START = '<!-- team-memory:start -->';
export const BLOCK_END = '<!-- team-memory:end -->';
export const OWN_BLOCK = new RegExp(`^${BLOCK_START}[^]*?^${BLOCK_END}`, 'm');

/** The lines are left blank, so that the others keep their numbers. */
export const withoutOwnBlock = (text: string): string => text.replace(OWN_BLOCK, (block) => block.replace(/.+/g, ''));
