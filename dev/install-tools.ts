// Installs all that the tests need before they start, so that no test spends its timeout on a download.
import { ensureKafkaJars } from './kafka.js';
import { allTools, ensureTools, MissingToolError } from './tools.js';

try {
  ensureTools(allTools);
  await ensureKafkaJars();
} catch (error) {
  if (!(error instanceof MissingToolError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
