import type { ReactNode } from 'react';
import { Button } from '../ui/button.js';

const KEY = 'synclog.theme';

export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? 'system';
}

/** Switching back to the system's theme goes back to following it. */
function switchTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  if ((localStorage.getItem(KEY) ?? system) === system) localStorage.setItem(KEY, system === 'dark' ? 'light' : 'dark');
  else localStorage.removeItem(KEY);
  applyTheme();
}

export function ThemeSwitch(): ReactNode {
  return <Button kind="plain" icon="theme" label="Switch between light and dark" onClick={switchTheme} />;
}
