import { Switch } from '@mantine/core';
import { Panel } from '../../kit/layout.tsx';
import { Failure } from '../../kit/states.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';

export function ProjectSettings() {
  const { project } = useDashboard();
  const [status, update] = [useCall('projectStatus', {}).data, useChange('updateProject')];
  return (
    <Panel title="Agents">
      <Switch
        label={`Review what agents write to ${project}`}
        description="Each write becomes a proposal, which a person approves"
        checked={!!status?.reviewAgentWrites}
        disabled={!status || update.isPending}
        onChange={({ target }) => update.mutate({ reviewAgentWrites: target.checked })}
      />
      <Failure error={update.error} />
    </Panel>
  );
}
