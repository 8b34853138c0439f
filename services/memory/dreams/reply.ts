import { z } from 'zod';
import { redactSecrets } from '#contracts/secrets';
import { readModelJson } from '#platform/model-json';
import { MAX_RETIRED } from './steps.ts';
import { MAX_TEXT_BYTES } from './window.ts';

const REPLY_BYTES = 64 * 1024;
const REASON_BYTES = 512;
/** Matches invisible characters, except the joiners and variation selectors that some scripts and emoji need. */
const HIDDEN = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}]/u;
const STRING_OR_MEMBER = /"(?:[^"\\]|\\.)*"\s*:?/g;

const words = (bytes: number) =>
  z
    .string()
    .trim()
    .refine((text) => text !== '' && Buffer.byteLength(text) <= bytes);
const Group = z.strictObject({
  survivor: z.string(),
  superseded: z.array(z.string()).min(1),
  reason: words(REASON_BYTES),
});
const Reply = z.strictObject({
  exact_duplicates: z.array(Group),
  synthesized_replacements: z.array(Group.extend({ text: words(MAX_TEXT_BYTES) })),
});
export type Reply = z.infer<typeof Reply>;

/**
 * Validates the model's reply against `texts`, which it was given by key. One fault refuses the whole reply, and no
 * refusal quotes it.
 */
export function readReply(written: string, texts: Map<string, string>): Reply | { refusal: string } {
  if (Buffer.byteLength(written) > REPLY_BYTES) return { refusal: 'it is too long' };
  const reply = readModelJson(written, Reply);
  if (!reply) return { refusal: 'it is not one JSON object of the form that was asked for' };

  const replacements = reply.synthesized_replacements;
  const groups = [...reply.exact_duplicates, ...replacements];
  const keys = groups.flatMap(({ survivor, superseded }) => [survivor, ...superseded]);
  const prose = [...groups.map(({ reason }) => reason), ...replacements.map(({ text }) => text)];
  // JSON.parse silently keeps the last of two members with one name.
  const membersWritten = written.match(STRING_OR_MEMBER)!.filter((token) => token.endsWith(':')).length;
  const faults: Record<string, boolean> = {
    'it repeats a member of an object': membersWritten !== [reply, ...groups].flatMap(Object.keys).length,
    'it names a memory that it was not given': keys.some((key) => !texts.has(key)),
    'it names a memory twice': new Set(keys).size < keys.length,
    [`it retires more than ${MAX_RETIRED} memories`]: keys.length - groups.length > MAX_RETIRED,
    'a replacement is the same as the memory that it replaces': replacements.some(
      ({ survivor, text }) => text === texts.get(survivor)?.trim(),
    ),
    'it holds hidden characters': prose.some((text) => HIDDEN.test(text)),
    'it holds a secret': prose.some((text) => redactSecrets(text).text !== text),
  };
  const refusal = Object.keys(faults).find((fault) => faults[fault]);
  return refusal ? { refusal } : reply;
}
