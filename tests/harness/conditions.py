"""Seeded random conditions on the columns of a PyArrow table, and DuckDB's answers to them."""

from dataclasses import dataclass

import pytest

from harness.values import arrow_value, key_text

duckdb, pa = pytest.importorskip("duckdb"), pytest.importorskip("pyarrow")
compute = pytest.importorskip("pyarrow.compute")

LONGEST_NAME = 255
OPERATORS = ["=", "=", "=", "!=", "<>", "<", "<=", ">", ">="]


@dataclass
class Subject:
    """A column or a partition field. `spell` gives the text of one of its scalars."""

    name: str
    values: object
    spell: object = lambda scalar: key_text(arrow_value(scalar, nanoseconds=True))


def subjects_of(table):
    """All fields that lie in structs only."""

    def walk(name, values):
        yield Subject(name, values)
        for field in values.type if pa.types.is_struct(values.type) else ():
            yield from walk(f'{name}."{field.name}"', compute.struct_field(values, [field.name]))

    columns = zip(table.column_names, table.columns, strict=True)
    return [s for name, column in columns for s in walk(f'"{name}"', column.combine_chunks())]


def for_duckdb(values):
    """In a type that DuckDB holds exactly and orders as Iceberg does."""
    if isinstance(values.type, pa.BaseExtensionType):
        values = values.storage
    if pa.types.is_nested(values.type) or pa.types.is_null(values.type):
        return compute.if_else(values.is_valid(), 1, None)
    return values.cast(pa.int64()) if pa.types.is_timestamp(values.type) else values


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def path_name(condition):
    return condition.replace("%", "%25").replace("/", "%2F")


class Conditions:
    """Literals are values of the subjects, so rows that are not live give some that miss."""

    def __init__(self, rng, subjects):
        self.rng, self.subjects = rng, subjects
        self.count = len(subjects[0].values)
        columns = {f"c{i}": for_duckdb(subject.values) for i, subject in enumerate(subjects)}
        self.database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        self.database.register("given", pa.table({"number": range(self.count), **columns}))
        self.database.execute("create table t as from given")

    def literal(self, index):
        """Each of these gives a pair: the text for bergfs, and that for DuckDB."""
        subject, row = self.subjects[index], self.rng.randrange(self.count)
        if not subject.values[row].is_valid:
            return "null", "null"
        text = subject.spell(subject.values[row])
        bare = text and all(c.isalnum() or c in "+-.:" for c in text) and not text[0].isalpha()
        ours = text if bare and self.rng.random() < 0.7 else quoted(text)
        return ours, f"(select c{index} from t where number = {row})"

    def pattern(self, index):
        text = self.subjects[index].values[self.rng.randrange(self.count)].as_py() or ""
        cut = self.rng.randint(0, len(text))
        start, rest = text[:cut], text[cut:]
        forms = [f"{start}%", f"{start}%", f"%{rest}", f"{start}_{rest[1:]}", f"%{rest[:2]}%_"]
        return (quoted(self.rng.choice(forms)),) * 2

    def test(self):
        rng = self.rng
        index = rng.randrange(len(self.subjects))
        subject, negation = self.subjects[index], rng.choice(["", "", "not "])
        kind, choice = subject.values.type, rng.random()
        parts = [(subject.name, f"c{index}")]
        if pa.types.is_nested(kind) or pa.types.is_null(kind) or choice < 0.1:
            return "{} is " + negation + "null", parts
        if pa.types.is_floating(kind) and choice < 0.3:
            return "{} is " + negation + "{}", [*parts, ("nan", "NAN")]
        if pa.types.is_string(kind) and choice < 0.45:
            return "{} " + negation + "like {}", [*parts, self.pattern(index)]
        form, count = rng.choice(
            [
                (negation + "in ({}, {}, {})", 3),
                (negation + "between {} and {}", 2),
                *[(rng.choice(OPERATORS) + " {}", 1)] * 3,
            ]
        )
        return "{} " + form, parts + [self.literal(index) for _ in range(count)]

    def tree(self, depth):
        choice = self.rng.random() if depth else 1
        if choice > 0.6:
            form, parts = self.test()
        elif choice > 0.5:
            form, parts = "not ({})", [self.tree(depth - 1)]
        else:
            form = "({} and {})" if choice > 0.25 else "({} or {})"
            parts = [self.tree(depth - 1), self.tree(depth - 1)]
        ours, theirs = (form.format(*side) for side in zip(*parts, strict=True))
        return ours, theirs.replace("is NAN", "= 'nan'").replace("is not NAN", "!= 'nan'")

    def pick(self):
        """A condition that fits in a name, and the numbers of the rows for which it is true."""
        while True:
            ours, theirs = self.tree(2)
            if "\0" not in ours and len(path_name(ours).encode()) <= LONGEST_NAME:
                found = self.database.execute(f"select number from t where {theirs}").fetchall()
                return ours, {number for (number,) in found}
