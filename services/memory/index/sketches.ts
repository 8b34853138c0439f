import { Injectable } from '@nestjs/common';
import { Database, onlyRow } from '#platform/database/database';
import { Sketch } from './sketch.ts';

const PAGE = 20_000;
const PROJECTS_KEPT = 500;

/**
 * This process's sketches of the projects that it searches. A sketch only suggests rows, and Postgres then says which
 * of them are live and how near, so a sketch that is out of date can cost time but never show what is gone.
 */
@Injectable()
export class Sketches {
  private readonly byProject = new Map<number, Sketch>();

  constructor(private readonly database: Database) {}

  /** Vectors are written under their project's lock, so their keys commit in order and reading on from the last misses none. */
  async upToDate(projectId: number, space: number): Promise<Sketch> {
    const sketch = this.byProject.get(projectId) ?? new Sketch();
    this.forget(projectId);
    this.byProject.set(projectId, sketch);
    if (this.byProject.size > PROJECTS_KEPT) this.forget(this.byProject.keys().next().value!);
    for (;;) {
      // bit_send puts four bytes of length before the bits.
      const rows = await this.database.prepared.query<{ keys: number[] | null; bits: Buffer }>(
        `SELECT json_agg(key ORDER BY key) AS keys, string_agg(bits, '' ORDER BY key) AS bits FROM (
           SELECT key, substr(bit_send(binary_quantize(embedding)), 5) AS bits FROM memory.vectors
           WHERE project_id = $1 AND space = $2 AND key > $3 AND live ORDER BY key LIMIT ${PAGE}) AS page`,
        [projectId, space, sketch.lastKey],
      );
      const { keys, bits } = onlyRow(rows);
      if (keys) sketch.append(keys, bits);
      if (!keys || keys.length < PAGE) return sketch;
    }
  }

  forget(projectId: number): void {
    this.byProject.delete(projectId);
  }
}
