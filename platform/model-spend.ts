import { Injectable } from '@nestjs/common';
import { Database, onlyRow } from './database/database.ts';
import { Metrics } from './metrics.ts';

/** The tokens that the language model has spent, by day, project, feature and model. */
@Injectable()
export class ModelSpend {
  constructor(
    private readonly database: Database,
    metrics: Metrics,
  ) {
    metrics.sample('memory_model_tokens_today', 'What the language model has spent today', ['feature', 'model'], () =>
      database.query(
        'SELECT feature, model, sum(tokens)::bigint AS value FROM platform.model_spend WHERE day = current_date GROUP BY 1, 2',
      ),
    );
  }

  async lastMonth(projectId: number): Promise<number> {
    const rows = await this.database.query<{ tokens: number }>(
      'SELECT coalesce(sum(tokens), 0)::bigint AS tokens FROM platform.model_spend WHERE project_id = $1 AND day > current_date - 30',
      [projectId],
    );
    return onlyRow(rows).tokens;
  }

  async today(): Promise<number> {
    const rows = await this.database.query<{ tokens: number }>(
      'SELECT coalesce(sum(tokens), 0)::bigint AS tokens FROM platform.model_spend WHERE day = current_date',
    );
    return onlyRow(rows).tokens;
  }

  async record(projectId: number, feature: string, model: string, tokens: number): Promise<void> {
    await this.database.query(
      `INSERT INTO platform.model_spend AS spend (day, project_id, feature, model, tokens) VALUES (current_date, $1, $2, $3, $4)
       ON CONFLICT (day, project_id, feature, model) DO UPDATE SET tokens = spend.tokens + excluded.tokens`,
      [projectId, feature, model, tokens],
    );
  }
}
