import { Component, type ReactNode } from 'react';
import { Button } from '../ui/button.js';
import { Notice } from '../ui/notice.js';

/** Keeps the navigation in place when a view cannot be drawn, as when an upgrade has removed its script. */
export class CrashGuard extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    const reload = <Button onClick={() => location.reload()}>Reload</Button>;
    return (
      <Notice tone="bad" role="alert" title="This view could not be shown" action={reload}>
        {this.state.error.message}
      </Notice>
    );
  }
}
