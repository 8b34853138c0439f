import { Checkbox, Group, NativeSelect, NumberInput, Text, Textarea, TextInput } from '@mantine/core';
import { useState } from 'react';
import type { Fields, Loop } from '#contracts';
import { BUDGET_PERIODS, DEFAULT_CRON, LOOP_MODES } from '#contracts/loops';
import { FormDialog, type FormValues } from '../../kit/forms.tsx';
import { inWords } from '../../kit/text.tsx';
import { useChange } from '../../server/calls.ts';
import { useFilters } from '../../shell/dashboard.ts';

interface Props {
  loop: Loop;
  close: () => void;
}

const SUBJECTS = [
  { trigger: /issue/, kind: 'issue', label: 'Number of the issue on GitHub' },
  { trigger: /pull_request/, kind: 'pullRequest', label: 'Number of the pull request on GitHub' },
  { trigger: /ci_failed/, kind: 'ciRun', label: 'Id of the workflow run on GitHub' },
] as const;

const numberOf = (text: string | undefined): number | undefined => (text === undefined ? undefined : Number(text));

export function RunDialog({ loop, close }: Props) {
  const [, change] = useFilters();
  const [errorText, setErrorText] = useState<string>();
  const run = useChange('runLoop', ({ id }) => change({ run: id }));
  const subject = SUBJECTS.find(({ trigger }) => loop.triggers.some((type) => trigger.test(type)));
  const submit = ({ payload = '{}', number, dryRun }: FormValues): void => {
    try {
      const fetch = subject && number ? { kind: subject.kind, number: Number(number) } : undefined;
      run.mutate({ loop: loop.id, payload: JSON.parse(payload) as Fields, fetch, dryRun: !!dryRun });
      setErrorText(undefined);
    } catch {
      setErrorText('This is not valid JSON.');
    }
  };
  return (
    <FormDialog title={`Run ${loop.id}`} verb="Run" change={run} close={close} submit={submit}>
      {subject && <NumberInput name="number" label={subject.label} min={1} allowDecimal={false} />}
      {subject && (
        <Textarea name="payload" label="Or a payload, as JSON" rows={4} resize="vertical" error={errorText} />
      )}
      <Checkbox name="dryRun" label="Dry run: show what it would file, and file nothing" />
    </FormDialog>
  );
}

export function EnableDialog({ loop: { id, settings, triggers }, close }: Props) {
  const enable = useChange('enableLoop', close);
  return (
    <FormDialog
      title={`Let events start ${id}`}
      verb="Enable"
      change={enable}
      close={close}
      submit={({ mode, cron }) => enable.mutate({ loop: id, mode, cron, explicitUserApproval: true })}
    >
      <NativeSelect
        name="mode"
        label="Mode"
        description="Observe only reports, suggest also proposes, and the others may ask to act"
        defaultValue={settings.mode}
        data={LOOP_MODES.map((value) => ({ value, label: inWords(value) }))}
      />
      {triggers.includes('schedule') && (
        <TextInput
          name="cron"
          label="Schedule"
          description="Five cron fields, in UTC"
          defaultValue={settings.cron ?? DEFAULT_CRON}
          required
          pattern=".*\S.*"
        />
      )}
    </FormDialog>
  );
}

export function PauseDialog({ loop: { id }, close }: Props) {
  const pause = useChange('pauseLoop', close);
  return (
    <FormDialog
      title={`Pause ${id}`}
      verb="Pause"
      change={pause}
      close={close}
      submit={({ until = '' }) => pause.mutate({ loop: id, until: new Date(until).toISOString() })}
    >
      <TextInput name="until" type="datetime-local" label="Until, in your time zone" required />
    </FormDialog>
  );
}

export function BudgetDialog({ loop: { id, settings }, close }: Props) {
  const budget = useChange('budgetLoop', close);
  const own = settings.budgets.find(({ scope }) => scope === 'project');
  return (
    <FormDialog
      title={`The budget of ${id}`}
      verb="Save"
      change={budget}
      close={close}
      submit={({ runs, tokens, period }) =>
        budget.mutate({ loop: id, runs: numberOf(runs), tokens: numberOf(tokens), period })
      }
    >
      <Group grow>
        <TextInput name="runs" label="Runs" type="number" min={0} defaultValue={own?.runs ?? ''} />
        <TextInput name="tokens" label="Tokens" type="number" min={0} defaultValue={own?.tokens ?? ''} />
        <NativeSelect name="period" label="Period" data={[...BUDGET_PERIODS]} defaultValue={own?.period} />
      </Group>
      <Text size="sm" c="dimmed">
        It starts full when you save it. Without tokens the loop uses no language model; with neither, the budget is
        removed.
      </Text>
    </FormDialog>
  );
}
