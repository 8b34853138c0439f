import { labelOpening } from '#contracts/marks';

export const milliseconds = (time: string): string => `round(date_part('epoch', ${time}) * 1000)`;

/** The fields of a `Candidate`, from a row of memory.versions called `v`. Both indexes read them, and must agree. */
export const CANDIDATE_COLUMNS = `v.doc, v.id, v.sequence, v.thread_key AS "threadKey", v.thread_position AS "threadPosition",
  v.speaker, v.tags, jsonb_path_query_array(v.sources, '$[*].path') AS paths, v.importance, v.length,
  ${milliseconds('v.occurred_at')} AS "occurredAt",
  ${milliseconds('CASE WHEN v.occurred_given THEN v.occurred_at ELSE v.worded_at END')} AS "statedAt",
  v.stale_reason IS NOT NULL AS stale, starts_with(coalesce(v.stale_reason, ''), '${labelOpening('wrong')}') AS "markedWrong",
  v.status = 'superseded' AS retired,
  CASE WHEN v.external_id ^@ 'commit:' THEN 'commit'
       WHEN v.thread IS NULL AND NOT coalesce(v.external_id, '') ^@ 'pack:' THEN 'note' ELSE 'other' END AS kind,
  v.novelty, v.asks, v.tells_time AS "tellsTime"`;
