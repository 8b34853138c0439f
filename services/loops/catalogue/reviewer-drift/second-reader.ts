import { z } from 'zod';
import { isDocument, isGenerated } from '#checkout/paths';
import { asCode } from '#contracts/markdown';
import type { LoopCapabilities } from '../capabilities.ts';
import { askJson } from '../ask-json.ts';
import { speaksToDevelopers } from './breaches.ts';
import { wordsOf, type Finding, type Review } from './finding.ts';

const SHOWN = { memories: 12, memoryLength: 1500, lines: 300, lineLength: 200 };
const SHORTEST_QUOTE = 10;

const Answer = z.object({
  findings: z.array(
    z.object({ file: z.string(), line: z.int(), memoryId: z.string(), quote: z.string(), why: z.string() }),
  ),
});

const flat = (text: string): string => text.replace(/[`*\s]+/g, ' ').trim();

/** Asks a model to check the rules that name no code. Returns undefined if no model answered. */
export async function secondReading(
  can: Pick<LoopCapabilities, 'askModel'>,
  { files, memories, title }: Review,
): Promise<Finding[] | undefined> {
  const lines = files
    .filter(({ path }) => !isDocument(path) && !isGenerated(path))
    .flatMap(({ path, added }) =>
      added
        .filter(({ code }) => code)
        .map(({ number, text }) => ({ file: path, line: number, text: text.slice(0, SHOWN.lineLength) })),
    )
    .slice(0, SHOWN.lines);
  const words = wordsOf(lines.map(({ file, text }) => `${file} ${text}`).join('\n'));
  const shown = memories
    .filter(speaksToDevelopers)
    .map(({ id, text }) => ({ id, text: text.slice(0, SHOWN.memoryLength) }))
    .map((memory) => ({
      memory,
      shared: [...wordsOf(memory.text)].filter((word) => words.has(word)).length / Math.sqrt(memory.text.length),
    }))
    .sort((a, b) => b.shared - a.shared)
    .slice(0, SHOWN.memories)
    .map(({ memory }) => memory);
  if (lines.length === 0 || shown.length === 0) return undefined;
  const answer = await askJson(can, Answer, {
    instructions:
      'You review the lines that a pull request adds, against a team\'s memories. Report only a line that clearly goes against one of them, and quote that memory word for word. Most changes have none. Answer only with JSON: {"findings": [{"file", "line", "memoryId", "quote", "why"}]}.',
    data: { title, addedLines: lines, memories: shown },
    maxTokens: 800,
  });
  return answer?.findings.flatMap(({ file, line, memoryId, quote, why }): Finding | [] => {
    const evidence = lines.find((shown) => shown.file === file && shown.line === line)?.text.trim();
    const isQuoted =
      flat(quote).length >= SHORTEST_QUOTE &&
      shown.some(({ id, text }) => id === memoryId && flat(text).includes(flat(quote)));
    if (!evidence || !isQuoted) return [];
    return {
      kind: 'broken_rule',
      severity: 'medium',
      file,
      line,
      message: `A language model finds: ${asCode(why.slice(0, 300))}`,
      evidence,
      memoryId,
      quote,
      byModel: true,
    };
  });
}
