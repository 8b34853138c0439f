import { Textarea, TextInput } from '@mantine/core';
import { useState } from 'react';
import type { Approval, GatedAction } from '#contracts';
import { describeActor } from '#contracts/citation';
import { describeAction } from '#contracts/describe-loops';
import { FormDialog, listOf, type FormValues } from '../../kit/forms.tsx';
import { Panel } from '../../kit/layout.tsx';
import { OutsideLink, TextLink } from '../../kit/links.tsx';
import { Loaded, Notice } from '../../kit/states.tsx';
import { Facts, Patch, Status, Verbatim, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';
import { Decisions, type Decision } from './decisions.tsx';

export function ApprovalCard({ id }: { id: string }) {
  return <Loaded query={useCall('getApproval', { id })}>{(approval) => <Shown approval={approval} />}</Loaded>;
}

function Shown({ approval }: { approval: Approval }) {
  const { id, status, digest, proposedAction: action, runId, reviewer, result } = approval;
  const { may } = useDashboard();
  const [isEditing, setEditing] = useState(false);
  const [approve, reject] = [useChange('approveAction'), useChange('rejectAction')];
  const offered: Decision[] = [
    // The digest makes the server refuse if the action differs from what is on the page.
    { label: 'Approve', key: 'a', act: () => approve.mutate({ id, digest }) },
    ...(action?.type === 'enable_loop' ? [] : [{ label: 'Edit', key: 'e' as const, act: () => setEditing(true) }]),
    { label: 'Reject', key: 'x', act: () => reject.mutate({ id, digest }) },
  ];
  return (
    <Panel
      title={action ? `${approval.loopId} asks to ${describeAction(action)}` : 'A purge has erased this action'}
      about={
        <>
          {describeActor(approval.requester)} · <When at={approval.createdAt} />
        </>
      }
      actions={<Status value={status} />}
    >
      <Notice tone="warn">{approval.riskReason}</Notice>
      <Facts
        of={{
          Title: action && 'title' in action && action.title,
          Checks: action && 'checks' in action && (action.checks.join('; ') || 'none'),
          Run: runId && (
            <TextLink page="/automations/" query={{ run: runId }}>
              {runId}
            </TextLink>
          ),
          Edited: approval.edited && 'yes, since it was asked for',
          Expires: status === 'pending' && <When at={approval.expiresAt} />,
          'Decided by': reviewer && [describeActor(reviewer), approval.decisionReason].filter(Boolean).join(': '),
          'Not carried out': approval.failure,
          Result: result && (typeof result.url === 'string' ? <OutsideLink url={result.url} /> : 'carried out'),
        }}
      />
      {action && 'body' in action && <Verbatim isCode>{action.body}</Verbatim>}
      {action && 'diff' in action && <Patch diff={action.diff} />}
      <Decisions
        offered={status === 'pending' ? offered : []}
        needs={may('operator') ? undefined : 'operator'}
        changes={[approve, reject]}
      />
      {isEditing && action && <EditAction id={id} action={action} close={() => setEditing(false)} />}
    </Panel>
  );
}

function EditAction({ id, action, close }: { id: string; action: GatedAction; close: () => void }) {
  const edit = useChange('editAction', close);
  const submit = ({ labels, ...texts }: FormValues): void =>
    edit.mutate({ id, proposedAction: labels ? { labels: listOf(labels) } : texts });
  return (
    <FormDialog title="Edit what would be carried out" verb="Save" change={edit} close={close} submit={submit}>
      {'title' in action && <TextInput name="title" label="Title" defaultValue={action.title} required />}
      {'body' in action && (
        <Textarea
          name="body"
          label="Text"
          defaultValue={action.body}
          required
          rows={14}
          resize="vertical"
          data-autofocus
        />
      )}
      {'labels' in action && (
        <TextInput name="labels" label="Labels" defaultValue={action.labels.join(', ')} required data-autofocus />
      )}
    </FormDialog>
  );
}
