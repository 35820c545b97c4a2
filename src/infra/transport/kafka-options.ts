export interface KafkaOptions {
  brokers: string[];
  topicPrefix: string;
  /** Without `caFile`, the broker's certificate is checked against Node's own authorities. */
  tls?: { caFile?: string; certFile?: string; keyFile?: string };
  sasl?: { mechanism: 'plain' | 'scram-sha-256' | 'scram-sha-512'; username: string; password: string };
  /** For topics that we create. By default, the number of brokers up to three. */
  replicationFactor?: number;
  /** How long the events topic must keep an event. By default, for ever. */
  retentionMs?: number;
}
