import { Injectable } from '@nestjs/common';
import { collectDefaultMetrics, Histogram, Registry } from 'prom-client';

@Injectable()
export class Metrics {
  readonly registry = new Registry();

  readonly operationSeconds = new Histogram({
    name: 'memory_operation_seconds',
    help: 'How long operations took, by outcome',
    labelNames: ['operation', 'outcome'],
    registers: [this.registry],
  });

  constructor() {
    // The default samples the event loop 100 times a second, which keeps an idle laptop busy.
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 1000 });
  }
}
