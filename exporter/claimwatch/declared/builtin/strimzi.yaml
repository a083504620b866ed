platforms:
  - name: strimzi
    resource: kafkas.kafka.strimzi.io
    kind: Kafka
    versions: [v1, v1beta2]
    claim_label: strimzi.io/cluster
  - name: strimzi
    resource: kafkanodepools.kafka.strimzi.io
    kind: KafkaNodePool
    versions: [v1, v1beta2]
    claim_label: strimzi.io/pool-name
