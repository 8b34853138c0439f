import { Injectable } from '@nestjs/common';
import { collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';

/** One value of a gauge, with a field for each of its labels. */
type Sample = { value: number };
type ReadSamples = () => Promise<Sample[]>;

@Injectable()
export class Metrics {
  readonly registry = new Registry();
  private readonly readers = new Map<string, ReadSamples[]>();

  readonly operationSeconds = new Histogram({
    name: 'memory_operation_seconds',
    help: 'How long operations took, by outcome',
    labelNames: ['operation', 'outcome'],
    registers: [this.registry],
  });

  constructor() {
    // The default samples the event loop 100 times a second, which keeps an idle laptop busy.
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 1000 });
    // The lag metrics are removed, since they would report that sampling interval as lag.
    for (const { name } of this.registry.getMetricsAsArray())
      if (/^nodejs_eventloop_lag_\w+_seconds$/.test(name)) this.registry.removeSingleMetric(name);
  }

  /** Registers a gauge of this process, which is read at each scrape. */
  gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({ name, help, registers: [this.registry], collect: () => gauge.set(read()) });
  }

  /**
   * Registers a gauge that is read from Postgres at each scrape. A name that is registered twice gets the samples of
   * both readers.
   */
  sample(name: string, help: string, labelNames: string[], read: ReadSamples): void {
    if (this.readers.has(name)) return void this.readers.get(name)!.push(read);
    const readers = [read];
    this.readers.set(name, readers);
    const gauge = new Gauge({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect: async () => {
        // A failed read is ignored, so that the other metrics are still served while Postgres is away.
        const samples = await Promise.all(readers.map((reader) => reader().catch(() => [])));
        gauge.reset();
        for (const { value, ...labels } of samples.flat()) gauge.set(labels, value);
      },
    });
  }
}
