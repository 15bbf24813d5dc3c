"""Spark as one more writer of the model test: it does in SQL what an action would do."""

EVERYTHING = "options => map('rewrite-all', 'true')"
REWRITES = [
    ("rewrite_data_files", EVERYTHING),
    ("rewrite_position_delete_files", EVERYTHING),
    ("rewrite_manifests", ""),
]
MERGE = """
    MERGE INTO {t} t USING (%s) s ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *
"""


def as_query(rows, columns):
    def cell(row, column):
        value = row.get(column.name)
        return f"CAST({'NULL' if value is None else repr(value)} AS {column.type}) {column.name}"

    return " UNION ALL ".join("SELECT " + ", ".join(cell(row, c) for c in columns) for row in rows)


class SparkWriter:
    KINDS = ("upsert", "compact", "delete", "append", "compact")

    def __init__(self, spark, folder):
        self.spark, self.folder, self.rewrites = spark, folder, 0

    def live_rows_in(self, path):
        return self.spark.sql("SELECT v FROM {t} " + f"WHERE _file = '{path}'", t=self.folder)

    def commit(self, action, model):
        """Makes at most one snapshot. It may take rows out of `action`."""
        state, kind = model.state(), action["action"]
        if kind == "append":
            query = as_query(action["rows"], state.columns)
            self.spark.sql("INSERT INTO {t} " + query, t=self.folder)
        elif kind == "delete":
            self.spark.sql("DELETE FROM {t} WHERE " + action["where"], t=self.folder)
        elif kind == "upsert":
            # Of a key that the table has twice, MERGE would keep both rows.
            keys = [model.values[serial]["id"] for serial in state.rows.elements()]
            action["rows"] = [row for row in action["rows"] if keys.count(row["id"]) < 2]
            if action["rows"]:
                self.spark.sql(MERGE % as_query(action["rows"], state.columns), t=self.folder)
        else:
            procedure, arguments = REWRITES[self.rewrites % len(REWRITES)]
            self.rewrites += 1
            self.spark.call(procedure, self.folder, arguments)
