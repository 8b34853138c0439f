'use client';
import { Failure } from '../kit/states.tsx';

export default function PageError({ error, reset }: { error: Error; reset: () => void }) {
  return <Failure error={error} retry={reset} />;
}
