import { AsyncLocalStorage } from 'node:async_hooks';
import { propagation, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace, type Context } from '@opentelemetry/api';
import { VERSION } from '#contracts';
import { newId } from './ids.ts';

export const REQUEST_ID_HEADER = 'x-request-id';

/** A call passes these on in HTTP headers or in a message: the request's id and the W3C trace context. */
export type Carrier = Record<string, string | string[] | undefined>;

export interface Scope {
  requestId: string;
  /** Whatever `work` logs and calls is attributed to this scope. */
  run<Result>(work: () => Result): Result;
  /** `failure` must be a code and not a message, which might quote a user. */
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

/** Opens the scope of a request that has come in by HTTP or over the bus. */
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
  // An unreachable collector must not fail the shutdown.
  return () => provider.shutdown().catch(() => undefined);
}
