# synclog on PostgreSQL and Kafka with two workers, for a trial on one machine:
#
#   mkdir -p .synclog && kubectl config view --minify --flatten > .synclog/kubeconfig
#   SYNCLOG_ADMIN_TOKEN=choose-one docker compose up --build
#
# The containers run as uid 1000, which must be able to read that file and to reach the server that it names.
name: synclog

x-synclog: &synclog
  build: .
  restart: unless-stopped
  environment:
    SYNCLOG_DATABASE_URL: postgres://synclog:synclog@postgres:5432/synclog
    SYNCLOG_KAFKA_BROKERS: kafka:9092
    SYNCLOG_KUBECONFIG: /run/secrets/kubeconfig
    SYNCLOG_ADMIN_TOKEN:
  secrets: [kubeconfig]
  extra_hosts: ['host.docker.internal:host-gateway']
  depends_on:
    postgres: { condition: service_healthy }
    kafka: { condition: service_healthy }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]
    interval: 10s
    start_period: 60s

services:
  server:
    <<: *synclog
    command: [serve, '--roles=api,watcher,relay']
    ports: ['127.0.0.1:8080:8080']

  worker:
    <<: *synclog
    command: [serve, --roles=worker]
    deploy:
      replicas: 2

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: synclog
      POSTGRES_PASSWORD: synclog
    volumes: ['postgres:/var/lib/postgresql']
    healthcheck:
      # Over TCP: the server that runs while the database is first made listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=synclog]
      interval: 2s
      retries: 30

  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: 'false'
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes: ['kafka:/var/lib/kafka/data']
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, 'kafka:9092', --list]
      interval: 10s
      timeout: 20s
      retries: 12

secrets:
  kubeconfig:
    file: ${SYNCLOG_KUBECONFIG:-.synclog/kubeconfig}

volumes:
  postgres:
  kafka:
