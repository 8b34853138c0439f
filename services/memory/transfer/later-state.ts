import type { ImportRecord } from '#contracts';
import { canonicalJson } from '#platform/canonical-json';
import { ownSummary, revisionTo, type Revision, type Version } from '../memories/version.ts';

export type Comparison =
  | { kind: 'unrelated' | 'known' | 'conflict' }
  | { kind: 'edited'; revision: Revision }
  /** Each step is a revision, with the imported version that says who made it and when. */
  | { kind: 'later'; steps: { revision: Revision; from: Version }[] };

type Field = keyof Revision;

/** `verify` changes these fields automatically on both sides, so a difference in them is no conflict. */
const SET_BY_VERIFY: Field[] = ['sources', 'staleReason'];

/**
 * Compares an exported file that a person has edited, which still has the exported version's time. It returns undefined
 * for any other record. `ownImports` are the versions that this person's earlier imports made.
 */
export function compareEdit(
  record: ImportRecord,
  theirs: Version,
  stored: Version[],
  ownImports: number[],
): Comparison | undefined {
  const exported =
    !record.history && !record.deletedAt && stored.findLast(({ updatedAt }) => updatedAt === record.updatedAt);
  if (!exported) return undefined;
  const ours = stored.at(-1)!;
  // An editor may change line ends and the blank lines around a text.
  const tidy = ({ text }: Version): string => text.replace(/\r\n?/g, '\n').trim();
  const changedFrom = (version: Version): Field[] =>
    differing(version, theirs).filter(
      (field) => field in record && (field !== 'text' || tidy(version) !== tidy(theirs)),
    );
  if (changedFrom(exported).length === 0) return { kind: 'known' };
  let base = exported;
  while (ownImports.includes(base.version + 1)) base = stored[stored.indexOf(base) + 1]!;
  const changed = changedFrom(base).filter((field) => changedFrom(ours).includes(field));
  if (changed.length === 0) return { kind: 'known' };
  const changedHere = differing(base, ours);
  if (changed.some((field) => changedHere.includes(field)) || changedHere.includes('status'))
    return { kind: 'conflict' };
  const wanted = revisionTo(theirs);
  // A new text would otherwise clear a summary that the file still has.
  const fields = record.summary && changed.includes('text') ? [...changed, 'summary' as const] : changed;
  return { kind: 'edited', revision: Object.fromEntries(fields.map((field) => [field, wanted[field]])) };
}

/**
 * Compares a record with the stored memory of the same id, each given as its versions from first to current. What
 * changed in the record since they last agreed is taken over, unless it would undo a change that was made here.
 */
export function compareWithStored(record: ImportRecord, imported: Version[], stored: Version[]): Comparison {
  const [theirs, ours] = [imported.at(-1)!, stored.at(-1)!];
  const sharesText = imported.some(({ text }) => stored.some((version) => version.text === text));
  const sharesKey = !!record.externalId && record.externalId === ours.externalId;
  if (!sharesText && !sharesKey && record.createdAt !== ours.createdAt) return { kind: 'unrelated' };
  // Copying a file changes its time, which must not bring back a text that was edited here.
  if (sharesKey && sharesText && !record.history && theirs.status === 'active' && theirs.text !== ours.text)
    return { kind: 'known' };
  // A record without a time cannot show that it is the later one.
  if (!record.updatedAt && !record.deletedAt)
    return { kind: stored.some(({ text }) => text === theirs.text) ? 'known' : 'conflict' };

  const storedCopyOf = ({ updatedAt, text, status }: Version): Version | undefined =>
    stored.findLast((version) => version.updatedAt === updatedAt && version.text === text && version.status === status);
  const agreed = imported.findLastIndex(storedCopyOf);
  if (agreed === imported.length - 1) return { kind: 'known' };
  // Another program's file has no history, so its time decides which version its writer could have known.
  const base =
    agreed >= 0 ? storedCopyOf(imported[agreed]!) : stored.findLast(({ updatedAt }) => updatedAt < theirs.updatedAt);
  if (!base) return { kind: 'known' };
  if (agreed >= 0 && base === ours)
    return { kind: 'later', steps: imported.slice(agreed + 1).map((from) => ({ revision: revisionTo(from), from })) };

  const changed = differing(base, theirs).filter((field) => field === 'status' || field in record);
  const since = stored.slice(stored.indexOf(base));
  if (since.some((version) => !differing(version, theirs).some((field) => changed.includes(field))))
    return { kind: 'known' };
  const changedHere = differing(base, ours);
  const isContested = (field: Field): boolean =>
    !SET_BY_VERIFY.includes(field) && changed.includes(field) && changedHere.includes(field);
  const retiresNewWords = changed.includes('status') && theirs.status !== 'active' && changedHere.includes('text');
  if (retiresNewWords || differing(ours, theirs).some(isContested)) return { kind: 'conflict' };
  const wanted = revisionTo(theirs);
  const revision = Object.fromEntries(changed.map((field) => [field, wanted[field]]));
  return { kind: 'later', steps: [{ revision, from: theirs }] };
}

function differing(a: Version, b: Version): Field[] {
  const [first, second] = [a, b].map((version) => ({ ...revisionTo(version), summary: ownSummary(version) }));
  return (Object.keys(first!) as Field[]).filter(
    (field) => canonicalJson(first![field]) !== canonicalJson(second![field]),
  );
}
