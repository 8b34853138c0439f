import { Injectable } from '@nestjs/common';
import { collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { Database } from './database/database.ts';

@Injectable()
export class Metrics {
  readonly registry = new Registry();
  private readonly queries = new Map<string, string[]>();

  readonly operationSeconds = new Histogram({
    name: 'memory_operation_seconds',
    help: 'How long operations took, by outcome',
    labelNames: ['operation', 'outcome'],
    registers: [this.registry],
  });

  constructor(private readonly database: Database) {
    // The default samples the event loop 100 times a second, which keeps an idle laptop busy.
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 1000 });
    // These would report that interval as lag.
    for (const { name } of this.registry.getMetricsAsArray())
      if (/^nodejs_eventloop_lag_\w+_seconds$/.test(name)) this.registry.removeSingleMetric(name);
  }

  /** A gauge of this process that is read at each scrape. */
  gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({ name, help, registers: [this.registry], collect: () => gauge.set(read()) });
  }

  /** A gauge that is read from Postgres at each scrape: a column for each label, and `value`. A name may be given again. */
  sample(name: string, help: string, labelNames: string[], query: string): void {
    if (this.queries.has(name)) return void this.queries.get(name)!.push(query);
    const queries = [query];
    this.queries.set(name, queries);
    const gauge = new Gauge({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect: async () => {
        // While Postgres is away, the other metrics matter most.
        const rows = await this.database.query<{ value: number }>(queries.join(' UNION ALL ')).catch(() => []);
        gauge.reset();
        for (const { value, ...labels } of rows) gauge.set(labels, value);
      },
    });
  }
}
