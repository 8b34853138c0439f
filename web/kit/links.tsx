import { Anchor } from '@mantine/core';
import Link from 'next/link';
import { useSearchParams } from 'next/navigation';
import type { ComponentProps } from 'react';
import { queryOf, useDashboard, type Values } from '../shell/dashboard.ts';

type Props = Omit<ComponentProps<'a'>, 'href' | 'ref'> & { page?: string; query?: Values; scroll?: boolean };

/** Links within the current project. Without `page`, it changes the current page's filters. */
export function ProjectLink({ page, query, ...rest }: Props) {
  const { project } = useDashboard();
  const filters = Object.fromEntries(useSearchParams());
  return (
    <Link href={(page ?? '') + queryOf({ project, ...(!page && filters), ...query })} prefetch={false} {...rest} />
  );
}

export const TextLink = (props: Props) => <Anchor renderRoot={(root) => <ProjectLink {...root} {...props} />} />;

export const MemoryLink = ({ id, project, children = id }: { id: string; project?: string; children?: string }) => (
  <TextLink page="/memories/" query={{ id, ...(project && { project }) }}>
    {children}
  </TextLink>
);

export const TagLink = ({ tag, children = tag }: { tag: string; children?: string }) => (
  <ProjectLink page="/memories/" query={{ tag }} className="tag" title={tag}>
    {children}
  </ProjectLink>
);

/** A stored URL becomes a link only if it is http or https, so that it cannot run a script. */
export const OutsideLink = ({ url }: { url: string }) =>
  /^https?:\/\//i.test(url) ? (
    <Anchor href={url} target="_blank" rel="noreferrer">
      {url}
    </Anchor>
  ) : (
    <>{url}</>
  );
