import { type ComponentProps, type ReactNode, useId } from 'react';
import { useDraft } from '../lib/url-state.js';
import { Icon } from './icon.js';

interface FieldProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

type InputProps = FieldProps & Pick<ComponentProps<'input'>, 'placeholder' | 'type' | 'ref'>;

function DraftInput({ value, onChange, ...rest }: Omit<InputProps, 'label'>): ReactNode {
  const [draft, edit] = useDraft(value, onChange);
  return (
    <input
      autoComplete="off"
      autoCapitalize="off"
      spellCheck={false}
      value={draft}
      onChange={(event) => edit(event.target.value)}
      {...rest}
    />
  );
}

export function TextField({ label, ...input }: InputProps): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      <DraftInput {...input} />
    </label>
  );
}

export function SearchField({ label, ...input }: InputProps): ReactNode {
  return (
    <label className="search">
      <Icon name="search" />
      <span className="unseen">{label}</span>
      <DraftInput type="search" {...input} />
    </label>
  );
}

interface SelectProps extends FieldProps {
  /** The name of the choice that is no filter. */
  any: string;
  options: (string | { value: string; label: string })[];
  compact?: boolean;
}

export function SelectField({ label, value, onChange, any, options, compact }: SelectProps): ReactNode {
  const id = useId();
  const choices = options.map((option) => (typeof option === 'string' ? { value: option, label: option } : option));
  // A pasted address may name something that is no longer among the choices, and still filters by it.
  if (value && !choices.some((choice) => choice.value === value)) choices.push({ value, label: value });
  return (
    <div className="field">
      <label htmlFor={id} className={compact ? 'unseen' : undefined}>
        {label}
      </label>
      <select id={id} value={value} onChange={(event) => onChange(event.target.value)}>
        <option value="">{any}</option>
        {choices.map((choice) => (
          <option key={choice.value} value={choice.value}>
            {choice.label}
          </option>
        ))}
      </select>
    </div>
  );
}

interface ChoiceProps extends Pick<ComponentProps<'input'>, 'checked' | 'disabled' | 'name'> {
  type?: 'checkbox' | 'radio';
  onChange: (checked: boolean) => void;
  hint?: ReactNode;
  children: ReactNode;
}

export function Choice({ type = 'checkbox', onChange, hint, children, ...input }: ChoiceProps): ReactNode {
  return (
    <label className="choice">
      <input type={type} onChange={(event) => onChange(event.target.checked)} {...input} />
      <span className="choice-text">{children}</span>
      {hint && <span className="choice-hint">{hint}</span>}
    </label>
  );
}
