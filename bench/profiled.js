// Stands in for the program and runs it under --cpu-prof, which NODE_OPTIONS does not allow.
import { spawn } from 'node:child_process';

const { BENCH_PROGRAM, BENCH_PROFILE_DIR } = process.env;
const args = ['--cpu-prof', `--cpu-prof-dir=${BENCH_PROFILE_DIR}`, BENCH_PROGRAM, ...process.argv.slice(2)];
const program = spawn(process.execPath, args, { stdio: 'inherit' });
process.on('SIGTERM', () => program.kill('SIGTERM'));
program.on('exit', (code) => process.exit(code ?? 1));
