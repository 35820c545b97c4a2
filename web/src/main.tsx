import './styles/index.css';
import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { BrowserRouter } from 'react-router';
import { queryClient } from './api/queries.js';
import { ROOT } from './lib/root.js';
import { App } from './shell/app.js';
import { applyTheme } from './shell/theme.js';

applyTheme();

// Inputs take their values from the address, so a change to it cannot wait in a transition.
createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <BrowserRouter useTransitions={false} basename={`${location.pathname}/`.startsWith(`${ROOT}/`) ? ROOT : ''}>
        <App />
      </BrowserRouter>
    </QueryClientProvider>
  </StrictMode>,
);
