import { AsyncLocalStorage } from 'node:async_hooks';
import { propagation, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace, type Context } from '@opentelemetry/api';
import { VERSION } from '#contracts';
import { newId } from './ids.ts';

export const REQUEST_ID_HEADER = 'x-request-id';

/** What a call hands on, in HTTP headers or a message: the request's id, and W3C's trace context. */
export type Carrier = Record<string, string | string[] | undefined>;

export interface Scope {
  requestId: string;
  /** What `work` logs and calls belongs to this scope. */
  run<Result>(work: () => Result): Result;
  /** A failure is a code and never a message, which may quote a user. */
  end(failure?: string): void;
}

const scopes = new AsyncLocalStorage<{ requestId: string; context: Context }>();

export function currentIds(): { requestId?: string; traceId?: string } {
  const scope = scopes.getStore();
  const span = scope && trace.getSpan(scope.context);
  return { requestId: scope?.requestId, traceId: span?.isRecording() ? span.spanContext().traceId : undefined };
}

export function currentCarrier(): Carrier {
  const scope = scopes.getStore();
  const carrier = { [REQUEST_ID_HEADER]: scope?.requestId };
  if (scope) propagation.inject(scope.context, carrier);
  return carrier;
}

/** For a request that has come in, by HTTP or over the bus. */
export function openScope(name: string, carrier: Carrier = {}): Scope {
  const given = carrier[REQUEST_ID_HEADER];
  const requestId = typeof given === 'string' && /^[\w.:-]{8,100}$/.test(given) ? given : newId('r');
  const parent = propagation.extract(ROOT_CONTEXT, carrier);
  const span = trace
    .getTracer('team-memory')
    .startSpan(name, { kind: SpanKind.SERVER, attributes: { 'request.id': requestId } }, parent);
  return {
    requestId,
    run: (work) => scopes.run({ requestId, context: trace.setSpan(parent, span) }, work),
    end(failure) {
      if (failure) span.setStatus({ code: SpanStatusCode.ERROR, message: failure });
      span.end();
    },
  };
}

/** Until this is called, spans cost nothing and go nowhere. The SDK reads the standard OTEL_ variables itself. */
export async function exportTraces(service: string): Promise<() => Promise<void>> {
  const { BatchSpanProcessor, NodeTracerProvider } = await import('@opentelemetry/sdk-trace-node');
  const { OTLPTraceExporter } = await import('@opentelemetry/exporter-trace-otlp-http');
  const { detectResources, envDetector, resourceFromAttributes } = await import('@opentelemetry/resources');
  const resource = resourceFromAttributes({
    'service.name': service,
    'service.namespace': 'team-memory',
    'service.version': VERSION,
  });
  const provider = new NodeTracerProvider({
    resource: resource.merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  provider.register({ contextManager: null });
  // A collector that is away is no reason to fail a shutdown.
  return () => provider.shutdown().catch(() => undefined);
}
