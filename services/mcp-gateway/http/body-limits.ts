import { z } from 'zod';
import {
  describeBytes,
  LIMITS,
  nestedTooDeeply,
  operationNamed,
  ProblemError,
  type PublicOperationName,
} from '#contracts';

/**
 * The byte limit bounds a request's memory. The value limit bounds its time, since each value is built, copied and
 * validated.
 */
export interface BodyLimit {
  bytes: number;
  /** This counts objects, lists and scalars at any depth. */
  values: number;
}

declare module 'fastify' {
  interface FastifyContextConfig {
    body?: BodyLimit;
    /** If this is true, the body may hold bytes that are not UTF-8. */
    carriesLog?: boolean;
  }
}

/** This applies to a route that names no limit. Every other route gets this much extra, for fields that it ignores. */
export const SMALL_BODY: BodyLimit = { bytes: 64 * 1024, values: 2000 };

const UNBOUNDED: BodyLimit = { bytes: Infinity, values: Infinity };
/** JSON may write any character as a `\u` escape. */
const BYTES_PER_CHARACTER = 6;
/** This allows for a field's name, indentation, and a number or a date. */
const BYTES_PER_VALUE = 100;
/** A string whose schema names no length is assumed to be a word, a digest or a sentence. */
const DEFAULT_STRING_LENGTH = 2000;

type Schema = z.core.JSONSchema.JSONSchema;

/** Returns the size of the largest input that the operation's schema accepts, capped at the limit for any request. */
export function bodyLimitOf(name: PublicOperationName): BodyLimit {
  const { input, carriesLog, maxValues = Infinity } = operationNamed(name);
  const schema = z.toJSONSchema(input, {
    io: 'input',
    unrepresentable: 'any',
    // The items of a batch refer to a schema that is not a part of this one.
    override: ({ zodSchema, jsonSchema }) => void (zodSchema._zod.def.type === 'custom' && delete jsonSchema.$ref),
  });
  const { bytes, values } = sum([SMALL_BODY, largest(schema, schema.$defs ?? {})]);
  return {
    bytes: Math.min(bytes, carriesLog ? LIMITS.logRequestBytes : LIMITS.requestBytes),
    values: Math.min(values, SMALL_BODY.values + maxValues, LIMITS.requestValues),
  };
}

function largest(schema: unknown, named: Record<string, Schema>): BodyLimit {
  if (typeof schema !== 'object' || schema === null) return UNBOUNDED;
  const { $ref, anyOf, oneOf = anyOf, type, ...bounds } = schema as Schema;
  const of = (part: unknown): BodyLimit => largest(part, named);
  const one = { bytes: BYTES_PER_VALUE, values: 1 };
  const many = (item: BodyLimit, count = Infinity): BodyLimit =>
    sum([one, { bytes: count * item.bytes, values: count * item.values }]);

  if ($ref) return of(named[$ref.split('/').at(-1)!]);
  if (oneOf) {
    const choices = oneOf.map(of);
    return {
      bytes: Math.max(...choices.map(({ bytes }) => bytes)),
      values: Math.max(...choices.map(({ values }) => values)),
    };
  }
  if (bounds.enum || 'const' in bounds) return one;
  if (type === 'string')
    return { ...one, bytes: one.bytes + BYTES_PER_CHARACTER * (bounds.maxLength ?? DEFAULT_STRING_LENGTH) };
  if (type === 'array')
    return bounds.prefixItems ? sum([one, ...bounds.prefixItems.map(of)]) : many(of(bounds.items), bounds.maxItems);
  if (type !== 'object') return type ? one : UNBOUNDED;
  if (bounds.properties) return sum([one, ...Object.values(bounds.properties).map(of)]);
  return many(sum([of(bounds.propertyNames), of(bounds.additionalProperties)]), bounds.maxProperties);
}

const sum = (parts: BodyLimit[]): BodyLimit =>
  parts.reduce((total, part) => ({ bytes: total.bytes + part.bytes, values: total.values + part.values }));

export const tooManyBytes = (limit: number): ProblemError =>
  new ProblemError(
    'too_large',
    `A request to this route may be at most ${describeBytes(limit)}. A memory may be ${describeBytes(LIMITS.memoryBytes)}, a query ${describeBytes(LIMITS.queryBytes)} and a CI log ${describeBytes(LIMITS.logBytes)}. Send less at a time.`,
  );

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,:[]{}');

/** Refuses JSON that would take long to parse or validate, in one pass over the bytes that builds no values. */
export function checkShape(json: Uint8Array, maxValues: number): void {
  /** This counts the fields that each open object has so far. */
  const fields: number[] = [];
  let values = 0;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) {
      for (index++; index < json.length && json[index] !== QUOTE; index++) if (json[index] === BACKSLASH) index++;
    } else if (byte === COMMA) values++;
    else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      values++;
      if (fields.push(0) > LIMITS.nesting) throw nestedTooDeeply();
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) fields.pop();
    else if (byte === COLON && fields.length > 0 && ++fields[fields.length - 1]! > LIMITS.objectFields)
      throw new ProblemError('too_large', `An object may have at most ${LIMITS.objectFields} fields. Leave some out.`);
    if (values > maxValues)
      throw new ProblemError(
        'too_large',
        `A request to this route may hold at most ${maxValues} JSON values. Leave out what it does not use, or send less at a time.`,
      );
  }
}
