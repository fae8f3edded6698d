"""An empty database for one test."""
import contextlib
import sqlite3
import uuid

import psycopg2


class Database:
    """Subclasses give `kind`, `url` and `connect`, which returns a connection that commits each statement."""

    def rows(self, statement):
        with contextlib.closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(statement)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def run(self, *statements):
        for statement in statements:
            self.rows(statement)

    def column(self, statement):
        return [row[0] for row in self.rows(statement)]

    def value(self, statement):
        [(value,)] = self.rows(statement)
        return value


class PostgresDatabase(Database):
    kind = "postgres"

    def __init__(self, server):
        self.server = server
        self.name = f"test_{uuid.uuid4().hex}"
        self.url = server.url()
        self.run(f"create database {self.name}")
        self.url = server.url(self.name)

    def connect(self):
        connection = psycopg2.connect(self.url)
        connection.autocommit = True
        return connection

    def drop(self):
        self.url = self.server.url()
        self.run(f"drop database {self.name} with (force)")


class SqliteDatabase(Database):
    kind = "sqlite"

    def __init__(self, path):
        self.path = path
        self.url = f"sqlite:{path}"

    def connect(self):
        return sqlite3.connect(self.path, isolation_level=None, timeout=30)
