import { compareSync } from 'bcryptjs';
import { serveCalls } from '../../lib/worker-thread.js';
import type { PasswordCheck } from './passwords.js';

serveCalls(({ password, hash }: PasswordCheck): boolean => compareSync(password, hash));
