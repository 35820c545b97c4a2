import { LuaFactory, LuaGlobal } from 'wasmoon';
import { serveCalls } from '../../../lib/worker-thread.js';
import { sandboxedProgram, type LuaReply, type LuaRequest } from './lua-sandbox.js';

const MAX_MEMORY_BYTES = 64 * 1024 * 1024;

let lua = await new LuaFactory().getLuaModule();

/** Each call has a state of its own, so that a script's globals never reach the next object. */
function run(request: LuaRequest): LuaReply {
  const state = new LuaGlobal(lua, true);
  state.setMemoryMax(MAX_MEMORY_BYTES);
  lua.luaL_openlibs(state.address);
  state.loadString(sandboxedProgram(request), '=sandbox');
  const [outcome, status, message] = state.runSync() as unknown as [LuaReply['outcome'], string, string];
  state.close();
  return { outcome, status, message };
}

serveCalls(async (request: LuaRequest) => {
  try {
    return run(request);
  } catch (error) {
    // A trap, such as a stack overflow, leaves the module's memory in an unknown state.
    lua = await new LuaFactory().getLuaModule();
    throw error;
  }
});
