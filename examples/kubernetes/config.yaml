# The job file and its database, for job.yaml and cronjob.yaml.
apiVersion: v1
kind: ConfigMap
metadata:
  name: stint-job
data:
  stint.yml: |
    jobs:
      load:
        steps:
          - name: prices
            read:
              csv: prices.csv
              fields:
                price: decimal(10,2)
            write: {table: prices, create: true, mode: upsert, key: [sku]}
      nightly:
        every: day
        steps:
          - name: snapshot
            read: {table: prices}
            process:
              - set:
                  day: slot::date
            write: {table: price_history, create: true}
  prices.csv: |
    sku,price
    A-1,4.50
    B-2,12.00
---
apiVersion: v1
kind: Secret
metadata:
  name: stint-database
type: servicebinding.io/postgresql
stringData:
  type: postgresql
  host: postgres
  port: "5432"
  database: batch
  username: batch
  password: change-me
