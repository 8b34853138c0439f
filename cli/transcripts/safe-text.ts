import { redactSecrets } from '#contracts/secrets';
import { shortened } from './shortened.ts';

export const safeText = (given: string, most: number): string => shortened(given, most, redactSecrets);
