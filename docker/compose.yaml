# Sample events from Kafka to a Hive query. It has never been run: see docs/deploying.md.
#
#   docker compose --file docker/compose.yaml run --rm query
#   docker compose --file docker/compose.yaml down --volumes
name: beekeep

x-hive: &hive
  image: apache/hive:4.0.1

x-beekeep: &beekeep
  build:
    context: ..
    dockerfile: docker/Dockerfile

# A table's location is a file: path, so it must be the same in each container.
x-warehouse: &warehouse warehouse:/opt/hive/data/warehouse

x-patience: &patience
  interval: 5s
  timeout: 30s
  start_period: 5m

services:
  kafka:
    image: apache/kafka:4.1.0
    # With any of these set, the image drops its own server.properties.
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
    healthcheck:
      <<: *patience
      # A request, since the port opens before the broker serves it.
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]

  metastore:
    <<: *hive
    environment:
      SERVICE_NAME: metastore
    volumes: [*warehouse]
    healthcheck:
      <<: *patience
      # The image has neither nc nor curl. The port opens after the schema is made.
      test: [CMD, bash, -c, ": </dev/tcp/localhost/9083"]

  hiveserver2:
    <<: *hive
    environment:
      SERVICE_NAME: hiveserver2
      SERVICE_OPTS: -Dhive.metastore.uris=thrift://metastore:9083
      # Makes no schema of its own.
      IS_RESUME: "true"
      # Emptied at each start; an old process id would keep the server from starting again.
      HIVESERVER2_PID_DIR: /dev/shm
    volumes: [*warehouse]
    depends_on:
      metastore: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, bash, -c, ": </dev/tcp/localhost/10000"]

  produce:
    <<: *beekeep
    command: produce --brokers kafka:9092 --topic eventdata --partitions 3 --generate 100000
    depends_on:
      kafka: {condition: service_healthy}

  load:
    <<: *beekeep
    command: load --brokers kafka:9092 --topic eventdata --metastore thrift://metastore:9083
    # Hive's user. The volume takes its owner from Hive's image, and both Hive and beekeep make folders in it.
    user: "1000:1000"
    working_dir: /tmp
    volumes: [*warehouse]
    depends_on:
      metastore: {condition: service_healthy}
      produce: {condition: service_completed_successfully}

  query:
    <<: *hive
    # The image's own entrypoint ignores a command.
    entrypoint: [beeline, -u, "jdbc:hive2://hiveserver2:10000/default", -n, hive, -e]
    command: ["SELECT partitiondate, count(*) AS events, avg(latencyms) AS latency FROM eventdata GROUP BY partitiondate"]
    depends_on:
      hiveserver2: {condition: service_healthy}
      load: {condition: service_completed_successfully}

networks:
  default:
    # Hive puts the metastore's full host name in a URI, which may not have the underscore of beekeep_default.
    name: beekeep-demo

volumes:
  warehouse:
