import type { ComponentProps, ReactNode } from 'react';
import { classes } from '../lib/text.js';
import { Icon, type IconName } from './icon.js';

interface Props extends ComponentProps<'button'> {
  kind?: 'primary' | 'danger' | 'plain';
  icon?: IconName;
  busy?: boolean;
  /** The name of a button that shows only its icon. */
  label?: string;
}

export function Button({ kind, icon, busy, label, disabled, onClick, children, ...rest }: Props): ReactNode {
  // A button with the `disabled` attribute would drop the keyboard's focus.
  const isOff = disabled || busy;
  const shown = busy ? 'running' : icon;
  return (
    <button
      type="button"
      className={classes('button', kind, label && 'icon-only')}
      aria-label={label}
      title={label}
      aria-disabled={isOff}
      onClick={isOff ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {shown && <Icon name={shown} />}
      {children}
    </button>
  );
}
