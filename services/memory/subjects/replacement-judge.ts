import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { LanguageModel } from '#platform/language-model';
import { readModelJson } from '#platform/model-json';
import type { VersionRow } from '../memories/version-table.ts';
import { timeOf } from '../memories/version.ts';
import { areLinked } from '../pairs/pair-actions.ts';
import { shorten } from '../text/passages.ts';
import { isNote, SameSubject } from './same-subject.ts';

const TEXT_LENGTH = 2000;
const MAX_TOKENS = 200;
const INSTRUCTIONS = `A team has written a new note. Say which of its earlier notes the new one replaces: those that a reader would be wrong to act on now. A note that is only on the same subject, or that still holds beside the new one, is not replaced. Reply with JSON alone: {"replaced": [ids]}.`;
const Verdict = z.object({ replaced: z.array(z.string()) });

/** Asks the language model, if there is one, whether a new note replaces any of its nearest earlier notes. */
@Injectable()
export class ReplacementJudge {
  constructor(
    private readonly model: LanguageModel,
    private readonly subjects: SameSubject,
  ) {}

  /**
   * Returns the notes that the model considers replaced. A failure returns none, since the writer has been shown those
   * notes anyway.
   */
  async replacedBy(note: VersionRow): Promise<VersionRow[]> {
    if (!this.model.feature().available || note.status !== 'active' || !isNote(note)) return [];
    const earlier = (await this.subjects.earlierThan(note)).filter((row) => !areLinked(row, note.id));
    if (earlier.length === 0) return [];
    const shown = (row: VersionRow) => ({
      id: row.id,
      date: timeOf(row).slice(0, 10),
      text: shorten(row.text, TEXT_LENGTH),
    });
    const reply = await this.model.complete({
      projectId: note.projectId,
      feature: 'replacement',
      instructions: INSTRUCTIONS,
      data: { note: shown(note), earlier: earlier.map(shown) },
      maxTokens: MAX_TOKENS,
      answerSchema: z.toJSONSchema(Verdict),
    });
    const { replaced = [] } = ('text' in reply && readModelJson(reply.text, Verdict)) || {};
    return earlier.filter(({ id }) => replaced.includes(id));
  }
}
