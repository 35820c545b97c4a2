import { setFlagsFromString } from 'node:v8';

/** V8 reads each of these anew whenever it needs it, so they may be set while it runs. */
export function tuneV8(): void {
  // Where memory is plentiful, V8 would let garbage grow to three times what is in use.
  setFlagsFromString('--heap-growing-percent=20');
  // Our time is spread over many functions. Optimizing each of them early and deeply costs more than it gives back.
  setFlagsFromString('--interrupt-budget=300000');
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=200');
  // Optimizing all of PostgreSQL's warm functions costs more time than it saves, and memory that is never given back.
  setFlagsFromString('--wasm-tiering-budget=2000000000');
}
