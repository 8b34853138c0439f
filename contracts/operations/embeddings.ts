import { z } from 'zod';
import { Label, Nothing } from '../schemas/common.ts';
import { ModelStatus } from '../schemas/project.ts';
import type { OperationTable } from './operation.ts';

const service = 'memory';

const SpaceStatus = z.object({
  model: ModelStatus,
  passages: z.int().describe('Those that it has embedded, of past versions too'),
  pending: z.int().describe('Memories that it has yet to embed, or that the index has yet to take'),
});
export type SpaceStatus = z.infer<typeof SpaceStatus>;

const EmbeddingStatus = z.object({
  index: z.object({
    kind: z.enum(['pgvector', 'qdrant']),
    available: z.boolean(),
    reason: z.string().optional(),
    collection: z.string().optional(),
    points: z.int().optional(),
  }),
  serving: SpaceStatus,
  next: SpaceStatus.nullable().describe('The model that takes over once it has embedded everything'),
});
export type EmbeddingStatus = z.infer<typeof EmbeddingStatus>;

export const embeddingOperations = {
  embeddingStatus: {
    service,
    summary: 'The vector index and the embedding models, for all projects',
    route: 'GET /v1/embeddings',
    permission: { globalRole: 'reader' },
    input: Nothing,
    output: EmbeddingStatus,
  },
  reindexEmbeddings: {
    service,
    summary: 'Rebuild the vector index from Postgres or, given a model, move to it; searches go on meanwhile',
    route: 'POST /v1/embeddings/reindex',
    permission: { globalRole: 'admin', personOnly: true },
    isSlow: true,
    input: z.object({
      model: Label(500).optional().describe('As MEMORY_EMBEDDING_MODEL. The other fields are as its other settings'),
      file: Label(200)
        .regex(/^\w[\w-]*(?:[./][\w-]+)*$/, 'must be a path such as onnx/model.onnx')
        .optional(),
      pooling: z.enum(['mean', 'cls']).optional(),
      queryPrefix: z.string().max(500).optional(),
      documentPrefix: z.string().max(500).optional(),
      minSimilarity: z.number().min(0).max(1).optional(),
    }),
    output: EmbeddingStatus,
  },
} as const satisfies OperationTable;
