"""A repository with a month of runs in every state, for looking at the report."""
import datetime
import random

from support.recorded import at

JOBS = """
    jobs:
      import-orders:
        params: {day: {type: date}}
        steps:
          - name: load
            read: {csv: "orders-*.csv", fields: {id: int, amount: "decimal(8,2)", shipped: date}}
            process: [check: amount >= 0]
            write: {table: orders, create: true, mode: upsert, key: [id]}
            partition: {by: file, threads: 2}
            skip: {limit: 100}
          - {name: check, assert: select count(*) > 0 from orders}
          - {name: summarise, sql: "select sum(amount) from orders"}
      export-invoices:
        params: {day: {type: date}}
        steps:
          - name: export
            read: {table: orders}
            write: {csv: "invoices.csv"}
          - {name: deliver, exec: [./deliver]}
"""


def write_orders(stint, generator, day):
    for region in ("east", "north", "west"):
        first = ord(region[0]) * 100_000
        rows = [[first + n, generator.randrange(10_000) / 100, day] for n in range(generator.randrange(3000, 6000))]
        for _ in range(generator.randrange(6) if day.day % 4 == 0 else 0):
            column, value = generator.choice([(1, "n/a"), (1, "n/a"), (1, "-4.50"), (2, "2024-02-30")])
            generator.choice(rows)[column] = value
        stint.write(f"orders-{region}.csv", "id,amount,shipped\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))


def fill(stint, days):
    generator = random.Random(1)
    stint.job(JOBS)
    for number in range(days):
        day = datetime.date(2024, 3, 1) + datetime.timedelta(number)
        write_orders(stint, generator, day)
        for attempt, fails in enumerate(
            [True] if number == days - 1 else [True, False] if number % 9 == 5 else [False]
        ):
            script = "echo 'connection refused' >&2; exit 1" if fails else "true"
            stint.write("deliver", f"#!/bin/sh\n{script}\n").chmod(0o755)
            stint.run("run", f"day={day}", code=int(fails), env=at(f"{day} 0{2 + attempt}:00"))
