import { Button, Group, Table } from '@mantine/core';
import type { ReactNode } from 'react';
import { useFilters } from '../shell/dashboard.ts';

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** A wide column takes the remaining width, and wraps. */
  isWide?: boolean;
  isNumber?: boolean;
}

export function Rows<Row>({
  label,
  rows,
  columns,
  empty,
}: {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  empty?: ReactNode;
}) {
  if (rows.length === 0) return empty;
  return (
    <div className="scrolls" role="region" aria-label={label} tabIndex={0}>
      <Table className="rows" fz="sm" verticalSpacing={8}>
        <Table.Thead>
          <Table.Tr>
            {columns.map(({ title, isNumber }) => (
              <Table.Th key={title} data-number={isNumber}>
                {title}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row, index) => (
            <Table.Tr key={(row as { id?: string }).id ?? index}>
              {columns.map(({ title, cell, isWide, isNumber }) => (
                <Table.Td key={title} data-title={title} data-wide={isWide} data-number={isNumber}>
                  {cell(row)}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </div>
  );
}

/** Pages by the server's cursor, so that a list costs the same however long it is. */
export function Pager({ next }: { next: string | null }) {
  const [{ cursor }, change] = useFilters();
  if (!cursor && !next) return null;
  const turnTo = (cursor: string | null): void => {
    change({ cursor });
    scrollTo(0, 0);
  };
  return (
    <Group justify="flex-end" gap="xs">
      <Button variant="default" disabled={!cursor} onClick={() => turnTo(null)}>
        Newest
      </Button>
      <Button variant="default" disabled={!next} onClick={() => turnTo(next)}>
        Older
      </Button>
    </Group>
  );
}
