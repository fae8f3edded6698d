# The job file for indexed.yaml and workers.yaml. Their database is the one in config.yaml.
apiVersion: v1
kind: ConfigMap
metadata:
  name: stint-shared-job
data:
  stint.yml: |
    steps:
      load:
        read:
          csv: orders-*.csv
          fields:
            id: int
        write: {table: orders, create: true}
    jobs:
      indexed:
        steps:
          - name: orders
            use: load
            partition: {by: file, remote: true, threads: 1}
      workers:
        steps:
          - name: orders
            use: load
            partition: {by: file, remote: true, threads: 1, workers: 2}
  orders-1.csv: |
    id,sku
    1,A-1
    2,B-2
  orders-2.csv: |
    id,sku
    3,A-1
    4,B-2
  orders-3.csv: |
    id,sku
    5,A-1
    6,B-2
  orders-4.csv: |
    id,sku
    7,A-1
    8,B-2
