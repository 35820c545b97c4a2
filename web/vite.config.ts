import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';

export default defineConfig({
  // The server may be below a prefix, which it puts into index.html.
  base: './',
  plugins: [react()],
  build: { outDir: '../dist/web', emptyOutDir: true, license: { fileName: 'licenses.txt' } },
  server: { proxy: { '/api/': process.env.SYNCLOG_SERVER ?? 'http://127.0.0.1:8080' } },
});
