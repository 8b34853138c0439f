import { Button, Divider, Stack, Text } from '@mantine/core';
import { useState } from 'react';
import type { Evidence, Proposal } from '#contracts';
import { describeActor } from '#contracts/citation';
import { PRIVATE_PROPOSAL } from '#contracts/vocabulary';
import { FormDialog } from '../../kit/forms.tsx';
import { Panel } from '../../kit/layout.tsx';
import { MemoryLink } from '../../kit/links.tsx';
import { Loaded, Notice } from '../../kit/states.tsx';
import { Cited, Patch, Status, Verbatim, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';
import { Decisions, type Decision } from './decisions.tsx';
import { EditProposal } from './edit-proposal.tsx';
import { Effect } from './effect.tsx';

const HEADINGS = {
  add: 'Add a memory',
  update: 'Update a memory',
  deprecate: 'Retire a memory',
  merge: 'Merge memories',
  link: 'Link two memories',
};

export function ProposalCard({ id, project }: { id: string; project?: string }) {
  return (
    <Loaded query={useCall('getProposal', { id, project })}>
      {(proposal) => <Shown proposal={proposal} project={project} />}
    </Loaded>
  );
}

function Shown({ proposal, project }: { proposal: Proposal; project?: string }) {
  const { id, type, status, action, reason, evidence, reviewer, version, edits } = proposal;
  const mayDecide = useDashboard().may('writer') || !!project;
  const [dialog, setDialog] = useState<'edit' | 'undo'>();
  const close = (): void => setDialog(undefined);
  // Decisions use the version that the person has read, since the live card may change just before the click.
  const [readVersion, setReadVersion] = useState(version);
  const [approve, reject, undo] = [
    useChange('approveProposal'),
    useChange('rejectProposal'),
    useChange('undoProposal', close),
  ];
  const which = { id, project, expectedVersion: readVersion };
  const rebind = useChange('editProposal', (edited) => setReadVersion(edited.version));
  const settle = useChange('editProposal', (edited) => {
    setReadVersion(edited.version);
    approve.mutate({ id, project, expectedVersion: edited.version });
  });
  const isOpenConflict = status === 'pending' && proposal.finding === 'contradiction' && type === 'link';
  const keep = (kept: string): void => {
    const memoryId = proposal.memoryIds.find((other) => other !== kept)!;
    settle.mutate({ ...which, action: { type: 'deprecate', memoryId, supersededBy: kept } });
  };
  const rejecting: Decision = { label: 'Reject', key: 'x', act: () => reject.mutate(which) };
  const undoing: Decision = { label: 'Undo', key: 'u', act: () => undo.mutate({ id, project }) };
  const offered: Partial<Record<Proposal['status'], Decision[]>> = {
    pending: [
      { label: isOpenConflict ? 'Keep both, with a warning' : 'Approve', key: 'a', act: () => approve.mutate(which) },
      ...(type === 'deprecate' || type === 'link'
        ? []
        : [{ label: 'Edit', key: 'e' as const, act: () => setDialog('edit') }]),
      rejecting,
    ],
    approved: [{ ...undoing, act: () => setDialog('undo') }],
    rejected: [undoing],
    undone: proposal.finding ? [rejecting] : [],
  };
  const latest = [approve, reject, rebind, settle, ...(dialog ? [] : [undo])]
    .sort((a, b) => b.submittedAt - a.submittedAt)
    .slice(0, 1);
  return (
    <Panel
      title={HEADINGS[type]}
      about={
        <>
          {describeActor(proposal.author)} · <When at={proposal.createdAt} />
        </>
      }
      actions={<Status value={status} />}
    >
      <Verbatim>{reason}</Verbatim>
      <Divider label="Change" labelPosition="left" />
      <Effect
        action={action}
        versions={proposal.boundVersions}
        project={project}
        keep={isOpenConflict && mayDecide ? keep : undefined}
      />
      {evidence.length > 0 && <Divider label="Evidence" labelPosition="left" />}
      {evidence.map((item, index) => (
        <Cites key={index} {...item} project={project} />
      ))}
      {edits.map(({ by, at }, index) => (
        <Text key={index} size="xs" c="dimmed">
          Edited by {describeActor(by)} <When at={at} />
        </Text>
      ))}
      {proposal.privateTo && <Notice>{PRIVATE_PROPOSAL}</Notice>}
      {status === 'pending' &&
        mayDecide &&
        version === readVersion &&
        Object.entries(proposal.boundVersions).map(([memoryId, seen]) => (
          <ChangedSinceProposal
            key={memoryId}
            {...{ memoryId, seen, project }}
            rebind={() => rebind.mutate({ ...which, action })}
          />
        ))}
      {version > readVersion && (
        <Notice tone="warn">
          This was edited while you had it open. Read it again before you decide.{' '}
          <Button variant="default" onClick={() => setReadVersion(version)}>
            I have read it
          </Button>
        </Notice>
      )}
      {reviewer && status !== 'pending' && (
        <Notice>
          This was {status} by {describeActor(reviewer)} <When at={proposal.decidedAt} />. {proposal.note}
        </Notice>
      )}
      <Decisions offered={offered[status] ?? []} needs={mayDecide ? undefined : 'writer'} changes={latest} />
      {dialog === 'edit' && <EditProposal {...{ proposal, project, close }} saved={setReadVersion} />}
      {dialog === 'undo' && (
        <FormDialog
          title="Undo the approval?"
          verb="Undo it"
          isDangerous
          change={undo}
          close={close}
          submit={() => undo.mutate({ id, project })}
        >
          <Text size="sm">Its changes are taken back. This is final: the proposal cannot be approved again.</Text>
        </FormDialog>
      )}
    </Panel>
  );
}

const Cites = ({ memoryId, quote, source, diff, project }: Evidence & { project?: string }) => (
  <Stack gap={4}>
    <Text size="xs" c="dimmed" className="verbatim">
      {memoryId && <MemoryLink id={memoryId} project={project} />} {source && <Cited source={source} />}
    </Text>
    {quote && <Verbatim isCode>{quote}</Verbatim>}
    {diff && <Patch diff={diff} />}
  </Stack>
);

/** Warns that a memory has changed since the proposal was filed, which blocks its approval. */
function ChangedSinceProposal({
  memoryId,
  seen,
  project,
  rebind,
}: {
  memoryId: string;
  seen: number;
  project?: string;
  rebind: () => void;
}) {
  const now = useCall('getMemory', { id: memoryId, project }).data;
  if (!now || now.version === seen) return null;
  return (
    <Notice tone="warn">
      <Stack gap="xs" align="flex-start">
        <span>
          <MemoryLink id={memoryId} project={project} /> has changed since this was proposed. It is {now.status}, and
          says:
        </span>
        <Verbatim>{now.text}</Verbatim>
        <Button variant="default" onClick={rebind}>
          Propose it for this version
        </Button>
      </Stack>
    </Notice>
  );
}
