import { defaultBranchOf, isBehind, type DefaultBranch } from './default-branch.ts';
import type { AnchorChanges, AnchorReport } from '#contracts';
import { hasCode } from '#contracts/errors';
import {
  anchorPages,
  withProjectCheckout,
  ownSources,
  type AnchorClient,
  type AnchorPage,
  type ProjectCheckout,
} from './site.ts';

export interface TeamOutcome extends AnchorChanges {
  /** `behind` means that the server has verdicts from a later commit, and `read-only` that the token may not write. */
  status: 'stored' | 'up-to-date' | 'behind' | 'no-default-branch' | 'read-only';
  branch: string | null;
  commit: string | null;
}

/**
 * Checks the anchors of the repository around `folder` on its default branch, and reports to the server. It prints
 * nothing, and it reads no file unless the branch or an anchored memory has changed since anybody's last report.
 */
export function reportDefaultBranch(folder: string, client: AnchorClient, project: string): Promise<TeamOutcome> {
  return withProjectCheckout(folder, client, project, async (target) => {
    const reporter = await AnchorReporter.open(target);
    if (!reporter.branch) return reporter.outcome;
    for await (const page of anchorPages(target, reporter.branch.commit)) {
      await reporter.report(page);
      if (reporter.hasGivenUp) break;
    }
    return reporter.outcome;
  });
}

/** Reports one page at a time, so that an interrupted run resumes where it stopped. */
export class AnchorReporter {
  readonly outcome: TeamOutcome;

  private constructor(
    private readonly target: ProjectCheckout,
    readonly branch: DefaultBranch | null,
  ) {
    this.outcome = {
      status: branch ? 'up-to-date' : 'no-default-branch',
      branch: branch?.name ?? null,
      commit: branch?.commit ?? null,
      stale: 0,
      cleared: 0,
      moved: 0,
      fingerprinted: 0,
      proposed: 0,
      withdrawn: 0,
    };
  }

  static async open(target: ProjectCheckout): Promise<AnchorReporter> {
    return new AnchorReporter(target, await defaultBranchOf(target.checkout));
  }

  get hasGivenUp(): boolean {
    return this.outcome.status !== 'up-to-date' && this.outcome.status !== 'stored';
  }

  /** Returns the verdicts even if the server refused to store them. */
  async report(page: AnchorPage): Promise<AnchorReport[]> {
    const { target, branch, outcome } = this;
    if (!branch || this.hasGivenUp || page.memories.length === 0) return [];
    const tip = await target.checkout.at(branch.commit);
    if (!tip || (await isBehind(target.checkout, branch, page.checked))) {
      outcome.status = 'behind';
      return [];
    }
    const { verdictOn } = await import('./verdict.ts');
    const memories: AnchorReport[] = [];
    for (const memory of page.memories) {
      const anchors = [];
      for (const index of await ownSources(target, page, memory))
        anchors.push({ index, ...(await verdictOn(target.checkout, tip, memory, index)) });
      if (anchors.length > 0) memories.push({ id: memory.id, version: memory.version, anchors });
    }
    try {
      const changes = await target.client.reportAnchors({
        project: target.project,
        repository: page.renamedTo ?? target.repository,
        memories,
        through: page.through,
        commit: branch.commit,
        committedAt: branch.committedAt,
        follows: page.checked?.commit,
      });
      for (const name of Object.keys(changes) as (keyof AnchorChanges)[]) outcome[name] += changes[name];
      outcome.status = 'stored';
    } catch (error) {
      if (!hasCode(error, 'forbidden') && !hasCode(error, 'version_conflict')) throw error;
      outcome.status = hasCode(error, 'forbidden') ? 'read-only' : 'behind';
    }
    return memories;
  }
}
