import { Group, NativeSelect, Stack } from '@mantine/core';
import { LEARNING_MODES, LEARNING_SENSITIVITIES } from '#contracts/learning';
import { Panel } from '../../kit/layout.tsx';
import { Rows } from '../../kit/rows.tsx';
import { Empty, Failure, Loaded, Notice } from '../../kit/states.tsx';
import { inWords, When } from '../../kit/text.tsx';
import { useCall, useChange } from '../../server/calls.ts';
import { useDashboard } from '../../shell/dashboard.ts';

const SETTINGS = [
  {
    name: 'mode',
    label: 'Mode',
    values: LEARNING_MODES,
    about: 'Review only proposes; auto also accepts explicit requests',
  },
  {
    name: 'sensitivity',
    label: 'Sensitivity',
    values: LEARNING_SENSITIVITIES,
    about: 'How much a session must show to be reflected on',
  },
] as const;

export function Learning() {
  const isAdmin = useDashboard().me.globalRole === 'admin';
  const save = useChange('changeLearning');
  return (
    <Loaded query={useCall('learningStatus', {})}>
      {({ pending, isEditable, sessions, ...now }) => (
        <Stack>
          <Panel title="Learning from finished sessions">
            <Group align="flex-start">
              {SETTINGS.map(({ name, label, values, about }) => (
                <NativeSelect
                  key={name}
                  label={label}
                  description={about}
                  data={[...values]}
                  value={pending[name] ?? now[name]}
                  disabled={!isEditable || !isAdmin}
                  onChange={({ target }) => save.mutate({ [name]: target.value })}
                />
              ))}
            </Group>
            <Failure error={save.error} />
            {Object.keys(pending).length > 0 && (
              <Notice tone="warn">
                This takes effect after a restart; until then it is {now.mode} and {now.sensitivity}. Run “memory down”,
                then “memory open”.
              </Notice>
            )}
            {!isEditable && (
              <Notice>On a team’s server, its operator sets MEMORY_LEARNING and MEMORY_LEARNING_SENSITIVITY.</Notice>
            )}
          </Panel>
          <Panel title="Your latest sessions">
            <Rows
              label="Your latest sessions"
              rows={sessions}
              empty={<Empty title="None has been looked at">“memory reflect” works while learning is off, too.</Empty>}
              columns={[
                { title: 'When', cell: ({ at }) => <When at={at} /> },
                { title: 'Outcome', cell: ({ outcome }) => inWords(outcome) },
                { title: 'Signals', isWide: true, cell: ({ signals }) => inWords(signals.join(', ')) },
                { title: 'Proposed', isNumber: true, cell: ({ staged }) => staged },
                { title: 'Accepted', isNumber: true, cell: ({ promoted }) => promoted },
              ]}
            />
          </Panel>
        </Stack>
      )}
    </Loaded>
  );
}
