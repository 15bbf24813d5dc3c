"""
Tables put together from PyArrow, fastavro and CRoaring, for what no library at hand will write:
deletion vectors, odd layouts, damage, and very many entries.
"""

import json
import struct
import uuid
import zlib
from pathlib import Path

import pytest

DATA, POSITION_DELETES, EQUALITY_DELETES = range(3)
PATH_ID, POSITION_ID = 2147483546, 2147483545
AVRO_TYPES = {"int": "int", "long": "long", "string": "string", "boolean": "boolean"}


def avro_field(field_id, name, kind):
    return {"field-id": field_id, "name": name, "type": ["null", kind], "default": None}


def avro_record(name, *fields):
    return {"type": "record", "name": name, "fields": [avro_field(*field) for field in fields]}


def avro_map(field_id, name, key_id, kind):
    pair = [
        {"field-id": key_id, "name": "key", "type": "int"},
        {"field-id": key_id + 1, "name": "value", "type": kind},
    ]
    items = {"type": "record", "name": f"k{key_id}", "fields": pair}
    return field_id, name, {"type": "array", "logicalType": "map", "items": items}


def manifest_schema(partition_types):
    partition = [(1000 + i, name, kind) for i, (name, kind) in enumerate(partition_types)]
    data_file = avro_record(
        "r2",
        (134, "content", "int"),
        (100, "file_path", "string"),
        (101, "file_format", "string"),
        (102, "partition", avro_record("r102", *partition)),
        (103, "record_count", "long"),
        (104, "file_size_in_bytes", "long"),
        avro_map(108, "column_sizes", 117, "long"),
        avro_map(109, "value_counts", 119, "long"),
        avro_map(110, "null_value_counts", 121, "long"),
        avro_map(125, "lower_bounds", 126, "bytes"),
        avro_map(128, "upper_bounds", 129, "bytes"),
        (131, "key_metadata", "bytes"),
        (135, "equality_ids", {"type": "array", "element-id": 136, "items": "int"}),
        (143, "referenced_data_file", "string"),
        (144, "content_offset", "long"),
        (145, "content_size_in_bytes", "long"),
        (999, "from_the_future", {"type": "map", "values": ["double", "string"]}),
    )
    return avro_record("manifest_entry", (0, "status", "int"), (2, "data_file", data_file))


LIST_SCHEMA = avro_record(
    "manifest_file",
    (500, "manifest_path", "string"),
    (501, "manifest_length", "long"),
    (502, "partition_spec_id", "int"),
    (517, "content", "int"),
    (515, "sequence_number", "long"),
    (516, "min_sequence_number", "long"),
    (503, "added_snapshot_id", "long"),
    (504, "added_files_count", "int"),
    (505, "existing_files_count", "int"),
    (506, "deleted_files_count", "int"),
    (512, "added_rows_count", "long"),
    (513, "existing_rows_count", "long"),
    (514, "deleted_rows_count", "long"),
)


def deletion_vector(positions):
    bitmap = pytest.importorskip("pyroaring").BitMap64(positions)
    bitmap.run_optimize()
    body = b"\xd1\xd3\x39\x64" + bitmap.serialize()
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


def arrow_field(field):
    import pyarrow as pa

    kind = field["type"]
    if isinstance(kind, dict):
        kind = pa.struct([arrow_field(child) for child in kind["fields"]])
    else:
        kind = {"int": "int32", "long": "int64", "float": "float32"}.get(kind, kind)
    return pa.field(field["name"], kind, metadata={"PARQUET:field_id": str(field["id"])})


def column(field_id, name, kind):
    return {"id": field_id, "name": name, "type": kind, "required": False}


class HandmadeTable:
    """`columns` maps names to types, with ids from 1, or is a list of fields."""

    def __init__(self, path, columns, codec="deflate", version=2):
        self.path, self.codec = Path(path), codec
        for folder in ("data", "metadata"):
            (self.path / folder).mkdir(parents=True)
        self.manifests = []
        self.metadata = {
            "format-version": version,
            "table-uuid": str(uuid.uuid4()),
            "location": str(self.path),
            "last-updated-ms": 0,
            "last-column-id": 100,
            "last-partition-id": 1010,
            "next-row-id": 0,
            "schemas": [],
            "partition-specs": [],
            "snapshots": [],
            "properties": {},
        }
        self.set_schema(columns)
        self.set_spec()

    def set_schema(self, columns):
        if isinstance(columns, dict):
            columns = [column(i, *pair) for i, pair in enumerate(columns.items(), 1)]
        self.fields = columns
        schema_id = self.metadata["current-schema-id"] = len(self.metadata["schemas"])
        self.metadata["schemas"].append(
            {"type": "struct", "schema-id": schema_id, "fields": columns}
        )

    def set_spec(self, *names):
        """Identity partitions of these columns."""
        sources = [field for name in names for field in self.fields if field["name"] == name]
        fields = [
            {"field-id": 1000 + i, "source-id": f["id"], "name": f["name"], "transform": "identity"}
            for i, f in enumerate(sources)
        ]
        self.spec_id = self.metadata["default-spec-id"] = len(self.metadata["partition-specs"])
        self.partition_types = [(f["name"], AVRO_TYPES[f["type"]]) for f in sources]
        self.metadata["partition-specs"].append({"spec-id": self.spec_id, "fields": fields})

    def entry(self, path, count, partition=None, **more):
        return {
            "content": DATA,
            "file_path": str(path),
            "file_format": "PARQUET",
            "partition": partition or {},
            "record_count": count,
            "file_size_in_bytes": path.stat().st_size,
            "from_the_future": {"a": 1.5, "b": "c"},
            **more,
        }

    def data_file(self, rows, fields=None, name=None, **more):
        """Writes rows, or a dict of columns, and returns the entry for `commit`."""
        pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
        schema = pa.schema([arrow_field(field) for field in fields or self.fields])
        build = pa.Table.from_pydict if isinstance(rows, dict) else pa.Table.from_pylist
        content = build(rows, schema=schema)
        path = self.path / "data" / (name or f"{uuid.uuid4()}.parquet")
        path.parent.mkdir(exist_ok=True)
        parquet.write_table(content, path, row_group_size=50_000)
        return self.entry(path, len(content), **more)

    def position_deletes(self, pairs, **more):
        """`pairs` are of a data file's entry and a position."""
        rows = [{"file_path": entry["file_path"], "pos": pos} for entry, pos in pairs]
        fields = [column(PATH_ID, "file_path", "string"), column(POSITION_ID, "pos", "long")]
        return self.data_file(rows, fields, content=POSITION_DELETES, **more)

    def equality_deletes(self, rows, ids, fields=None, **more):
        return self.data_file(rows, fields, content=EQUALITY_DELETES, equality_ids=ids, **more)

    def vector(self, data, positions):
        """Only the blob is real: readers go by the manifest's offset, not by the footer."""
        path, blob = self.path / "data" / f"{uuid.uuid4()}.puffin", deletion_vector(positions)
        path.write_bytes(b"PFA1" + blob + b"PFA1")
        return self.entry(
            path,
            len(positions),
            data["partition"],
            content=POSITION_DELETES,
            file_format="PUFFIN",
            referenced_data_file=data["file_path"],
            content_offset=4,
            content_size_in_bytes=len(blob),
        )

    def write_avro(self, name, schema, records, **keys):
        path = self.path / "metadata" / f"{name}-{uuid.uuid4()}.avro"
        with open(path, "wb") as file:
            pytest.importorskip("fastavro").writer(
                file, schema, records, codec=self.codec, metadata=keys
            )
        return path

    def write_manifest(self, entries, spec_id, partition_types):
        records = ({"status": 1, "data_file": entry} for entry in entries)
        keys = {"partition-spec-id": str(spec_id)}
        return self.write_avro("manifest", manifest_schema(partition_types), records, **keys)

    def list_entries(self, entries, number):
        path = self.write_manifest(entries, self.spec_id, self.partition_types)
        return {
            **{field["name"]: 0 for field in LIST_SCHEMA["fields"]},
            "manifest_path": str(path),
            "manifest_length": path.stat().st_size,
            "partition_spec_id": self.spec_id,
            "content": int(entries[0]["content"] != DATA),
            "sequence_number": number,
            "min_sequence_number": number,
            "added_snapshot_id": number,
            "added_files_count": len(entries),
            "added_rows_count": sum(entry["record_count"] for entry in entries),
        }

    def commit(self, entries, replace=False, **summary):
        """Adds the next snapshot, numbered from 1. With `replace`, all earlier files go."""
        number = len(self.metadata["snapshots"]) + 1
        data = [entry for entry in entries if entry["content"] == DATA]
        groups = (data, [entry for entry in entries if entry["content"] != DATA])
        added = [self.list_entries(group, number) for group in groups if group]
        self.manifests = added + ([] if replace else self.manifests)
        total = sum(m["added_files_count"] for m in self.manifests if not m["content"])
        snapshot = {
            "snapshot-id": number,
            **({"parent-snapshot-id": number - 1} if number > 1 else {}),
            "sequence-number": number,
            "timestamp-ms": 1000 * number,
            "schema-id": self.metadata["current-schema-id"],
            "manifest-list": str(self.write_avro("snap", LIST_SCHEMA, self.manifests)),
            "summary": {"operation": "overwrite", "total-data-files": str(total), **summary},
        }
        self.metadata["snapshots"].append(snapshot)
        self.metadata.update({"current-snapshot-id": number, "last-sequence-number": number})
        (self.path / "metadata" / f"v{number}.metadata.json").write_text(json.dumps(self.metadata))
        return snapshot
