import { isObject, type Json } from '../../../lib/json.js';
import type { HealthScript } from '../../../domain/policy/settings.js';

export interface LuaRequest extends HealthScript {
  object: Json;
}

export interface LuaReply {
  /** `none` is for a script that returns nothing or an empty table. */
  outcome: 'health' | 'none' | 'error';
  status: string;
  message: string;
}

/*
 * The script sees only what `env` lists. Nothing there loads code, reaches a file or calls into JavaScript.
 * Argo CD runs Lua 5.1 and this is 5.4, hence getn, maxn, unpack, pow and whole numbers without ".0".
 */
const RUNNER = `
local function pick(from, names)
  local picked = {}
  for name in names:gmatch('%S+') do picked[name] = from[name] end
  return picked
end

local env = pick(_G, [[assert error getmetatable ipairs next pairs pcall rawequal rawget rawset select setmetatable
  table tonumber type xpcall]])
env._G, env.obj, env.unpack, env.os = env, obj, table.unpack, pick(os, 'date difftime time')
if openLibs then env.string, env.math, env.coroutine = string, math, coroutine end
function env.print() end
function env.tostring(value) return tostring(math.type(value) == 'float' and math.tointeger(value) or value) end
function table.getn(list) return #list end
table.maxn = table.getn
function math.pow(base, exponent) return base ^ exponent end

local libraries = pick(env, 'coroutine math os string table')
function env.require(name) return libraries[name] or error("module '" .. tostring(name) .. "' is not available", 2) end

local cut = string.sub
local function text(value)
  return (type(value) == 'string' or type(value) == 'number') and cut(value, 1, 4096) or ''
end

local script, fault = load(source, '=health.lua', 't', env)
if not script then return 'error', '', text(fault) end
local ok, result = pcall(script)
if not ok then return 'error', '', text(result) end
if result == nil or (type(result) == 'table' and next(result) == nil) then return 'none', '', '' end
if type(result) ~= 'table' then return 'error', '', 'it must return a table, not a ' .. type(result) end
return 'health', text(rawget(result, 'status')), text(rawget(result, 'message'))
`;

/** A chunk that returns the members of a `LuaReply`. The inputs are literals in it, so no JavaScript value is exposed. */
export function sandboxedProgram({ source, openLibs, object }: LuaRequest): string {
  return `local source, openLibs, obj = ${literal(source)}, ${openLibs}, ${literal(object)}\n${RUNNER}`;
}

function literal(value: Json | undefined): string {
  if (typeof value === 'string') return `"${value.replace(/[^ -\uffff]|["\\]/g, escape)}"`;
  // With explicit indexes, since Lua keeps up to 50 positional items in registers, and runs out in nested lists.
  if (Array.isArray(value)) return table(value.filter((item) => item !== null).map((item, index) => [index + 1, item]));
  if (isObject(value)) return table(Object.entries(value));
  return String(value ?? 'nil');
}

function table(entries: [string | number, Json | undefined][]): string {
  return `{${entries.map(([key, value]) => `[${literal(key)}]=${literal(value)}`).join(',')}}`;
}

function escape(character: string): string {
  return `\\${String(character.charCodeAt(0)).padStart(3, '0')}`;
}
