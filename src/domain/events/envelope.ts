/** An event before the log has given it a place. */
export interface UnrecordedEvent<Type extends string = string, Data = unknown> {
  type: Type;
  /** The version of this type's data. */
  schema: number;
  time: string;
  operation: string | null;
  actor: string;
  data: Data;
}

export interface Envelope<Type extends string = string, Data = unknown> extends UnrecordedEvent<Type, Data> {
  position: number;
  stream: string;
  version: number;
  previousHash: string;
  hash: string;
}
