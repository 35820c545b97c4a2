import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { ApplicationId, ResourceRef } from '../api/types.js';
import { applicationPath } from '../lib/paths.js';
import { shortRevision } from '../lib/text.js';
import { useCaller } from '../shell/caller.js';

interface ResourceProps {
  resource: Pick<ResourceRef, 'kind' | 'name'> & { namespace?: string };
  /** The namespace that goes without saying. */
  within?: string;
}

export function ResourceName({ resource: { kind, namespace, name }, within }: ResourceProps): ReactNode {
  return (
    <span className="resource-name" title={`${kind} ${namespace ? `${namespace}/` : ''}${name}`}>
      <span className="muted">{kind}</span> {namespace && namespace !== within && `${namespace}/`}
      <b>{name}</b>
    </span>
  );
}

export function ApplicationName({ id }: { id: ApplicationId }): ReactNode {
  return id.namespace === useCaller().controlNamespace ? id.name : `${id.namespace}/${id.name}`;
}

export function ApplicationLink({ id }: { id: ApplicationId }): ReactNode {
  return (
    <Link className="name-link" to={applicationPath(id)}>
      <ApplicationName id={id} />
    </Link>
  );
}

export function Revisions({ revisions }: { revisions: string[] }): ReactNode {
  if (!revisions.some(Boolean)) return <None />;
  return <code title={revisions.join(', ')}>{revisions.map(shortRevision).join(', ')}</code>;
}

export function Actor({ actor }: { actor: string }): ReactNode {
  return <span title={actor}>{actor.replace(/^system:serviceaccount:/, '')}</span>;
}

export function None(): ReactNode {
  return <span className="muted none">–</span>;
}
