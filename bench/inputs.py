"""Seeded input files, made by DuckDB and kept between runs."""
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import Command
from servers import output

WORDS = "['alpha','bravo','Müller','São','charlie','delta','echo','foxtrot','golf','hotel','india','kilo','lima']"
FOREIGN = "['東京都','Москва','Αθήνα','القاهرة','서울특별시','กรุงเทพ','🍵🍵','Reykjavík']"
MACROS = f"""
create macro below(i, salt, bound) as (hash(i, salt, SEED) % bound)::bigint;
create macro pick(list, i, salt) as list[1 + below(i, salt, len(list))];
create macro word(i, salt) as pick({WORDS}, i, salt);
create macro cents(i, salt, bound) as (below(i, salt, bound) * 0.01)::decimal(12,2);
create macro moment(i) as timestamp '2024-01-01' + to_seconds(below(i, 0, 60000000));
"""


@dataclass
class Shape:
    rows: int
    columns: dict[str, tuple[str, str]]  # Each one's type, and the expression over `i` that makes it.
    options: str = ""  # For DuckDB's COPY.
    encoding: str = "utf-8"

    def types(self) -> dict[str, str]:
        return {name: kind for name, (kind, _) in self.columns.items()}


def texts(count: int, expression: str) -> dict[str, tuple[str, str]]:
    return {"id": ("bigint", "i"), **{f"t{n}": ("text", expression.replace("N", str(n))) for n in range(count)}}


NOTE = """case when below(i, 9, 100) < 50 then null when below(i, 9, 100) < 85 then
  concat_ws(' ', word(i, 1), word(i, 2), word(i, 3), word(i, 4)) when below(i, 9, 100) < 99 then
  concat_ws(', ', word(i, 1), word(i, 2), word(i, 3)) || ' "x"' else 'a' || chr(10) || 'b' end"""
MIXED = {
    "id": ("bigint", "i"),
    "name": ("text", "word(i, 1) || ' ' || word(i, 2)"),
    "born": ("date", "moment(i)::date"),
    "amount": ("decimal(12,2)", "cents(i, 3, 10000000)"),
    "city": ("text", "word(i, 4)"),
    "visits": ("int", "below(i, 5, 1000)"),
}
SHAPES = {
    "employees": Shape(
        5_000_000,
        {
            "id": ("bigint", "i"),
            "employeenumber": ("int", "1000 + below(i, 1, 8)"),
            "salary": ("decimal(12,2)", "20000 + cents(i, 2, 18000000)"),
        },
        "header false",
    ),
    "orders": Shape(
        2_000_000,
        {
            "order_id": ("bigint", "i"),
            "customer": ("uuid", "md5(i::text)::uuid"),
            "placed_at": ("timestamptz", "strftime(moment(i), '%Y-%m-%dT%H:%M:%SZ')"),
            "ship_date": ("date", "moment(i)::date + 3"),
            "sku": ("text", "printf('SKU-%05d', below(i, 1, 99999))"),
            "quantity": ("int", "1 + below(i, 2, 49)"),
            "unit_price": ("decimal(10,2)", "1 + cents(i, 3, 99899)"),
            "discount": ("decimal(4,2)", "cents(i, 4, 30)"),
            "paid": ("boolean", "below(i, 5, 10) < 9"),
            "country": ("text", "pick(['de', 'us', 'fr', 'br', 'jp'], i, 6)"),
            "email": ("text", "word(i, 7) || below(i, 8, 9999) || '@Example.com'"),
            "note": ("text", NOTE),
        },
    ),
    "mixed": Shape(2_000_000, MIXED),
    "300-columns": Shape(
        50_000, {f"c{n}": ("int", f"below(i, {n}, 100000)") if n % 2 else ("text", f"word(i, {n})") for n in range(300)}
    ),
    "long-text": Shape(30_000, texts(2, "repeat(word(i, N) || ', and ', 50 + below(i, N, 300))")),
    "all-quoted": Shape(2_000_000, MIXED, "force_quote *"),
    "crlf": Shape(2_000_000, MIXED, "new_line e'\\r\\n'"),
    "non-ascii": Shape(1_000_000, texts(4, f"pick({FOREIGN}, i, N) || pick({FOREIGN}, i, N + 9)")),
    "stray-quotes": Shape(2_000_000, {**MIXED, "city": ("text", "below(i, 4, 20) || '\" pipe'")}, "quote ''"),
    "latin-1": Shape(2_000_000, MIXED, encoding="latin-1"),
    "many-nulls": Shape(1_500_000, texts(30, "case when below(i, N, 10) = 0 then word(i, N) end")),
    "doubles": Shape(
        1_500_000,
        {"id": ("bigint", "i"), **{f"x{n}": ("double", f"below(i, {n}, 1000000007) / 977") for n in range(4)}},
    ),
}


def duckdb(statements: str) -> Command:
    return ["duckdb", "-noheader", "-list", "-c", statements]


@dataclass
class Inputs:
    seed: int
    scale: float

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        folder = Path(tempfile.gettempdir()) / f"stint-inputs-{self.seed}-{self.scale}"
        if not (folder / name).exists():
            folder.mkdir(exist_ok=True)
            make(folder / f"partial-{name}")
            (folder / f"partial-{name}").rename(folder / name)
        return folder / name

    def copied(self, name: str, query: str, options: str = "") -> Path:
        def make(path: Path) -> None:
            output(
                duckdb(MACROS.replace("SEED", str(self.seed)) + f"copy ({query}) to '{path}' ({options or 'header'})")
            )

        return self.kept(name, make)

    def converted(self, name: str, command: Command) -> Path:
        def make(path: Path) -> None:
            with path.open("wb") as file:
                subprocess.run(command, check=True, stdout=file)

        return self.kept(name, make)

    def rows(self, name: str) -> str:
        shape = SHAPES[name]
        columns = ", ".join(f"{expression} as {column}" for column, (_, expression) in shape.columns.items())
        return f"select {columns} from range(1, {max(int(shape.rows * self.scale), 1) + 1}) t(i)"

    def file(self, name: str) -> Path:
        shape = SHAPES[name]
        path = self.copied(f"{name}.csv", self.rows(name), shape.options)
        if shape.encoding == "utf-8":
            return path
        return self.converted(f"{name}-encoded.csv", ["iconv", "-f", "utf-8", "-t", "iso-8859-1", str(path)])

    def scan(self, name: str, path: Path | str | None = None) -> str:
        """DuckDB's read of a shape's file, with nothing left for it to detect."""
        shape = SHAPES[name]
        options = f"header={'header false' not in shape.options}, encoding='{shape.encoding}', auto_detect=false"
        return f"read_csv('{path or self.file(name)}', columns={shape.types()}, escape='\"', {options})"
