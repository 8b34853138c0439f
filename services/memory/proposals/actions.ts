import { In } from 'typeorm';
import { ProblemError, type Proposal, type ProposalAction, type Relation } from '#contracts';
import { mergedFields } from '#contracts/proposed-fields';
import { addUnlessDuplicate, edit, supersede } from '../memories/changes.ts';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { currentVersions, findVersions, type VersionRow } from '../memories/version-table.ts';
import { revisionTo, saysTheSame } from '../memories/version.ts';
import type { Effects } from './proposal.entity.ts';

/** Returns the ids of the memories that an action reads or changes. */
export function memoryIdsOf(action: ProposalAction): string[] {
  switch (action.type) {
    case 'add':
      return action.supersedes ?? [];
    case 'update':
      return [action.memoryId];
    case 'deprecate':
      return action.supersededBy ? [action.memoryId, action.supersededBy] : [action.memoryId];
    case 'merge':
      return [action.keepId, ...action.mergeIds];
    case 'link':
      return [action.relation.fromId, action.relation.toId];
  }
}

/** Applies a proposal, and returns the ids of all the memories that it concerns. */
export async function applyAction(writer: ProjectWriter, { action, author }: Proposal): Promise<string[]> {
  switch (action.type) {
    case 'add': {
      const { row } = (await addUnlessDuplicate(writer, [action.memory], author))[0]!;
      await supersede(writer, row.id, action.supersedes ?? []);
      return [row.id, ...memoryIdsOf(action)];
    }
    case 'update':
      await edit(writer, await writer.current(action.memoryId), action.changes);
      break;
    case 'deprecate':
      if (action.supersededBy)
        await writer.link({ type: 'supersedes', fromId: action.supersededBy, toId: action.memoryId });
      else await edit(writer, await writer.current(action.memoryId), { status: 'deprecated' });
      break;
    case 'merge':
      await merge(writer, action);
      break;
    case 'link':
      await writer.link(action.relation);
  }
  return memoryIdsOf(action);
}

/** The kept memory gains the others' tags, sources and links, and the others are superseded. */
async function merge(writer: ProjectWriter, action: Extract<ProposalAction, { type: 'merge' }>): Promise<void> {
  const all = [];
  for (const id of memoryIdsOf(action)) all.push(await writer.current(id));
  const [kept, ...others] = all as [VersionRow, ...VersionRow[]];
  const inactive = all.find(({ status }) => status !== 'active');
  if (inactive)
    throw new ProblemError(
      'conflict',
      `${inactive.id} is ${inactive.status}, so it cannot be merged. Edit or reject the proposal.`,
    );
  await writer.revise(kept, { text: action.text, ...mergedFields(all) }, 'merged');
  await inheritLinks(writer, kept, others);
  for (const other of others) {
    await writer.link({ type: 'duplicates', fromId: other.id, toId: kept.id });
    await writer.revise(other, { status: 'superseded' }, 'merged');
  }
}

/**
 * The kept memory inherits the others' contradictions and related memories. Their `supersedes` links are history, and
 * stay with them.
 */
async function inheritLinks(writer: ProjectWriter, kept: VersionRow, others: VersionRow[]): Promise<void> {
  const merged = new Set([kept, ...others].map(({ id }) => id));
  const partnerOf = ({ fromId, toId }: Relation): string => (merged.has(fromId) ? toId : fromId);
  const keyOf = (link: Relation): string => `${link.type} ${partnerOf(link)}`;
  const links = others
    .flatMap(({ relations }) => relations)
    .filter(
      (link) => ['contradicts', 'related_to', 'unrelated_to'].includes(link.type) && !merged.has(partnerOf(link)),
    );
  const partners = await currentVersions(writer.sql, writer.project.id, links.map(partnerOf));
  const linked = new Set(kept.relations.map(keyOf));
  for (const link of links) {
    const partner = partners.find(({ id }) => id === partnerOf(link));
    if (partner?.status !== 'active' || linked.has(keyOf(link))) continue;
    linked.add(keyOf(link));
    const [fromId, toId] = link.fromId === partner.id ? [partner.id, kept.id] : [kept.id, partner.id];
    await writer.link({ type: link.type, fromId, toId });
  }
}

/** Reverts an approval by writing new versions. It refuses if that would also revert someone's later change. */
export async function revertEffects(writer: ProjectWriter, effects: Effects): Promise<void> {
  for (const relation of effects.relations) await writer.unlink(relation);
  for (const { id, before, after } of effects.versions.toReversed()) {
    const current = await writer.current(id);
    const versions = await findVersions(writer.sql, {
      where: { projectId: writer.project.id, id, version: In([before ?? after, after]) },
    });
    const [earlier, approved] = [before, after].map((number) => versions.find(({ version }) => version === number));
    if (!approved || !saysTheSame(current, approved)) {
      throw new ProblemError(
        'version_conflict',
        `${id} has changed since the approval, so nothing was undone. Edit the memory by hand.`,
      );
    }
    await writer.revise(current, earlier ? revisionTo(earlier) : { status: 'deleted' }, 'undone');
  }
}
