import type { Json, JsonObject } from '../../../lib/json.js';

export interface GitQuery {
  repoURL: string;
  revision: string;
  patterns: { path: string; exclude?: boolean }[];
}

/** A cluster Secret without its credentials. */
export interface ClusterSecret {
  name: string;
  server: string;
  project: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

export interface DecisionQuery {
  configMapRef: string;
  /** Whether a resource is one of those that the generator names. */
  selects: (name: string, labels: Record<string, string>) => boolean;
}

export interface PullRequestAnswer {
  number: number | string;
  title: string;
  branch: string;
  targetBranch: string;
  headSha: string;
  labels: string[];
  author: string;
}

export interface RepositoryAnswer {
  organization: string;
  repository: string;
  repositoryId: number | string;
  url: string;
  branch: string;
  sha: string;
  labels: string[];
}

/** All that generators ask of the outside. Each call gives the whole answer, or throws `GenerationError`. */
export interface GeneratorClients {
  directories(query: GitQuery): Promise<string[]>;
  /** An empty file has the content null. */
  files(query: GitQuery): Promise<{ path: string; content: Json }[]>;
  clusters(): Promise<ClusterSecret[]>;
  decisions(query: DecisionQuery): Promise<{ matchKey: string; decisions: JsonObject[] }>;
  plugin(configMap: string, parameters: JsonObject): Promise<JsonObject[]>;
  pullRequests(generator: JsonObject): Promise<PullRequestAnswer[]>;
  repositories(generator: JsonObject): Promise<RepositoryAnswer[]>;
}
