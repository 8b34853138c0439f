/** `docs/agents.md` is a page about agents, and tells them nothing. */
const PAGE_OF_A_MANUAL = /(?:^|\/)docs?\/(?:.*\/)?(?:agents|claude|gemini)\.md$/;
const INSTRUCTIONS =
  /(?:^|\/)(?:(?:agents|claude|gemini|copilot-instructions|contributing)\.(?:md|rst)|\.cursorrules|\.cursor\/rules\/[^/]+)$/i;

/** Whether the file tells agents or contributors how to work in its repository. */
export const isInstructions = (path: string): boolean => INSTRUCTIONS.test(path) && !PAGE_OF_A_MANUAL.test(path);
