import { FailedEvent } from '../bus/failed-event.entity.ts';
import { LargePayload } from '../bus/large-payload.entity.ts';
import { DailySpend } from '../daily-spend.entity.ts';
import { Purge } from '../purges/purge.entity.ts';
import { Revision } from '../revisions/revision.entity.ts';

export const platformEntities = [DailySpend, FailedEvent, LargePayload, Purge, Revision];
