import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.TextNode;
import java.io.*;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.*;
import org.apache.iceberg.data.GenericDeleteFilter;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.Variants;

/** Runs one JSON command a line with Iceberg's reference library. Rows are as in rows.jsonl. */
public class JavaPeer {
    static final ObjectMapper JSON = new ObjectMapper();
    static final HadoopTables TABLES = new HadoopTables(configuration());

    static Configuration configuration() {
        Configuration configuration = new Configuration();
        // The default file system checks .crc files, which go stale when another engine writes.
        configuration.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
        return configuration;
    }

    public static void main(String[] arguments) throws IOException {
        var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        for (String line; (line = in.readLine()) != null; ) {
            Map<String, Object> reply = new HashMap<>();
            try {
                reply.put("result", run(JSON.readTree(line)));
            } catch (Throwable failure) {
                StringWriter trace = new StringWriter();
                failure.printStackTrace(new PrintWriter(trace));
                reply.put("error", trace.toString());
            }
            out.println(JSON.writeValueAsString(reply));
        }
    }

    static Object run(JsonNode request) throws Exception {
        String command = request.get("command").asText();
        String location = request.get("table").asText();
        if (command.equals("create")) {
            Schema schema = SchemaParser.fromJson(request.get("schema"));
            PartitionSpec spec = request.has("spec")
                    ? PartitionSpecParser.fromJson(schema, request.get("spec"))
                    : PartitionSpec.unpartitioned();
            return TABLES.create(schema, spec, Map.of("format-version", request.path("format_version").asText("2")), location).location();
        }
        long began = System.nanoTime();
        Table table = TABLES.load(location);
        switch (command) {
            case "time-history":
                for (Snapshot snapshot : table.snapshots()) snapshot.summary().get("total-records");
                return (System.nanoTime() - began) / 1e9;
            case "time-plan":
                try (var tasks = table.newScan().planFiles()) {
                    for (FileScanTask task : tasks) task.file().location();
                }
                return (System.nanoTime() - began) / 1e9;
            case "invent-files":
                inventFiles(table, request.get("manifests").asInt(), request.get("files").asInt());
                break;
            case "time-rows":
                long[] count = {0};
                try (var records = org.apache.iceberg.data.IcebergGenerics.read(table).reuseContainers().build()) {
                    records.forEach(record -> count[0]++);
                }
                return List.of(count[0], (System.nanoTime() - began) / 1e9);
            case "stream-upserts":
                streamUpserts(table, request.get("commits").asInt(), request.get("rows").asInt(), request.get("keys").asLong());
                break;
            case "snapshots":
                List<Long> ids = new ArrayList<>();
                table.snapshots().forEach(snapshot -> ids.add(snapshot.snapshotId()));
                return ids;
            case "rows":
                return readRows(table, request);
            case "append":
                table.newAppend().appendFile(writeData(table, request)).commit();
                break;
            case "delete-positions":
                table.newRowDelta().addDeletes(writePositionDeletes(table, request)).commit();
                break;
            case "delete-equal":
                table.newRowDelta().addDeletes(writeEqualityDeletes(table, request)).commit();
                break;
            case "set-property":
                table.updateProperties().set(request.get("key").asText(), request.get("value").asText()).commit();
                return null;
            case "partition-by":
                table.updateSpec().addField(request.get("column").asText()).commit();
                return null;
            case "rewrite-manifests":
                table.rewriteManifests().clusterBy(file -> 0).commit();
                break;
            case "plan":
                return plan(table);
            case "count-files-of-uuid":
                var wanted = org.apache.iceberg.expressions.Expressions.equal(
                        request.path("column").asText(),
                        java.util.UUID.fromString(request.path("value").asText()));
                try (var tasks = table.newScan().filter(wanted).planFiles()) {
                    return java.util.stream.StreamSupport.stream(tasks.spliterator(), false).count();
                }
            case "expire":
                table.expireSnapshots()
                        .expireOlderThan(System.currentTimeMillis() + 60_000)
                        .retainLast(request.path("retain").asInt(1))
                        .commit();
                break;
            default:
                throw new IllegalArgumentException("no such command: " + command);
        }
        return table.currentSnapshot().snapshotId();
    }

    /** Each data file's path, partition, and the paths of the delete files that apply to it. */
    static List<Object> plan(Table table) throws IOException {
        List<Object> files = new ArrayList<>();
        try (var tasks = table.newScan().planFiles()) {
            for (FileScanTask task : tasks)
                files.add(Map.of(
                        "path", task.file().location(),
                        "partition", task.spec().partitionToPath(task.file().partition()),
                        "deletes", task.deletes().stream().map(file -> file.location()).toList()));
        }
        return files;
    }

    static List<Object> readRows(Table table, JsonNode request) throws IOException {
        TableScan scan = table.newScan();
        if (request.has("snapshot")) scan = scan.useSnapshot(request.get("snapshot").asLong());
        Schema schema = request.has("lineage") ? MetadataColumns.schemaWithRowLineage(scan.schema()) : scan.schema();
        String mapping = table.properties().get(TableProperties.DEFAULT_NAME_MAPPING);
        List<Object> rows = new ArrayList<>();
        try (var tasks = scan.planFiles()) {
            for (FileScanTask task : tasks) {
                var deletes = new GenericDeleteFilter(table.io(), task, table.schema(), schema);
                Schema needed = deletes.requiredSchema();
                var reader = Parquet.read(table.io().newInputFile(task.file().location()))
                        .project(needed)
                        .createReaderFunc(file -> GenericParquetReaders.buildReader(needed, file, inherited(task)));
                if (mapping != null) reader.withNameMapping(NameMappingParser.fromJson(mapping));
                try (var records = deletes.filter(reader.<Record>build())) {
                    for (Object record : records) rows.add(toJson(record, schema.asStruct()));
                }
            }
        }
        return rows;
    }

    /** What the rows of a file inherit for their lineage. */
    static Map<Integer, ?> inherited(FileScanTask task) {
        Map<Integer, Object> constants = new HashMap<>(org.apache.iceberg.util.PartitionUtil.constantsMap(task));
        constants.keySet().retainAll(Set.of(
                MetadataColumns.ROW_ID.fieldId(), MetadataColumns.LAST_UPDATED_SEQUENCE_NUMBER.fieldId()));
        return constants;
    }

    /** Commits manifests of files that do not exist, with statistics for every (long) column. */
    static void inventFiles(Table table, int manifests, int filesEach) {
        Random random = new Random(1);
        Transaction transaction = table.newTransaction();
        for (int manifest = 0; manifest < manifests; manifest++) {
            AppendFiles append = transaction.newFastAppend();
            for (int file = 0; file < filesEach; file++) {
                Map<Integer, Long> sizes = new HashMap<>(), values = new HashMap<>(), nulls = new HashMap<>();
                Map<Integer, ByteBuffer> lower = new HashMap<>(), upper = new HashMap<>();
                long rows = 1000 + random.nextInt(1000);
                for (var field : table.schema().columns()) {
                    long least = random.nextInt(1_000_000);
                    sizes.put(field.fieldId(), rows * 4 + random.nextInt(1000));
                    values.put(field.fieldId(), rows);
                    nulls.put(field.fieldId(), (long) random.nextInt(10));
                    lower.put(field.fieldId(), Conversions.toByteBuffer(field.type(), least));
                    upper.put(field.fieldId(), Conversions.toByteBuffer(field.type(), least + rows));
                }
                append.appendFile(DataFiles.builder(table.spec())
                        .withPath(table.location() + "/data/00000-0-" + UUID.randomUUID() + "-00001.parquet")
                        .withFileSizeInBytes(rows * 45)
                        .withMetrics(new Metrics(rows, sizes, values, nulls, null, lower, upper))
                        .build());
            }
            append.commit();
        }
        transaction.commitTransaction();
    }

    /**
     * Commits as Flink does in upsert mode: each time a data file, and an equality delete file with its
     * keys. The table has two long columns, the key first. Keys below `keys` take turns, scattered.
     */
    static void streamUpserts(Table table, int commits, int rowsEach, long keys) throws IOException {
        Schema key = new Schema(table.schema().columns().get(0));
        Record row = GenericRecord.create(table.schema()), deleted = GenericRecord.create(key);
        Transaction transaction = table.newTransaction();
        for (long commit = 0; commit < commits; commit++) {
            var data = Parquet.writeData(newFile(table, FileFormat.PARQUET))
                    .schema(table.schema())
                    .createWriterFunc(GenericParquetWriter::create)
                    .withSpec(table.spec())
                    .<Record>build();
            var deletes = Parquet.writeDeletes(newFile(table, FileFormat.PARQUET))
                    .withSpec(table.spec())
                    .createWriterFunc(GenericParquetWriter::create)
                    .rowSchema(key)
                    .equalityFieldIds(key.columns().get(0).fieldId())
                    .<Record>buildEqualityWriter();
            try (data; deletes) {
                for (long n = commit * rowsEach; n < (commit + 1) * rowsEach; n++) {
                    row.set(0, n * 2_654_435_761L % keys);
                    row.set(1, commit);
                    data.write(row);
                    deleted.set(0, row.get(0));
                    deletes.write(deleted);
                }
            }
            transaction.newRowDelta().addRows(data.toDataFile()).addDeletes(deletes.toDeleteFile()).commit();
        }
        transaction.commitTransaction();
    }

    static Object toJson(Object value, Type type) {
        if (value == null) return null;
        if (value instanceof Record record) {
            Map<String, Object> fields = new LinkedHashMap<>();
            for (var field : type.asStructType().fields())
                fields.put(field.name(), toJson(record.getField(field.name()), field.type()));
            return fields;
        }
        if (value instanceof List<?> list)
            return list.stream().map(item -> toJson(item, type.asListType().elementType())).toList();
        if (value instanceof Map<?, ?> map) {
            Map<Object, Object> pairs = new LinkedHashMap<>();
            Types.MapType shape = type.asMapType();
            map.forEach((k, v) -> pairs.put(toJson(k, shape.keyType()), toJson(v, shape.valueType())));
            return pairs;
        }
        if (value instanceof Variant variant) return variant.value().toString();
        if (value instanceof ByteBuffer buffer) value = org.apache.iceberg.util.ByteBuffers.toByteArray(buffer);
        if (value instanceof byte[] bytes) return HexFormat.of().formatHex(bytes);
        if (value instanceof BigDecimal decimal) return decimal.toPlainString();
        if (value instanceof LocalTime time) return format(time, "HH:mm:ss.SSSSSS");
        String moment = "uuuu-MM-dd'T'HH:mm:ss.SSSSSS" + (type instanceof Types.TimestampNanoType ? "SSS" : "");
        if (value instanceof LocalDateTime time) return format(time, moment);
        if (value instanceof OffsetDateTime time) return format(time, moment + "xxx");
        return value instanceof Number || value instanceof Boolean ? value : value.toString();
    }

    static String format(java.time.temporal.TemporalAccessor time, String pattern) {
        return DateTimeFormatter.ofPattern(pattern).format(time);
    }

    static Record toRecord(JsonNode row, Types.StructType struct) {
        Record record = GenericRecord.create(struct);
        for (var field : struct.fields())
            record.setField(field.name(), fromJson(row.path(field.name()), field.type()));
        return record;
    }

    static Object fromJson(JsonNode value, Type type) {
        if (value.isNull() || value.isMissingNode()) return null;
        String text = value.asText();
        return switch (type.typeId()) {
            case STRUCT -> toRecord(value, type.asStructType());
            case LIST -> {
                List<Object> items = new ArrayList<>();
                value.forEach(item -> items.add(fromJson(item, type.asListType().elementType())));
                yield items;
            }
            case MAP -> {
                Map<Object, Object> pairs = new LinkedHashMap<>();
                Types.MapType shape = type.asMapType();
                for (var pair : value.properties())
                    pairs.put(fromJson(new TextNode(pair.getKey()), shape.keyType()), fromJson(pair.getValue(), shape.valueType()));
                yield pairs;
            }
            case BOOLEAN -> Boolean.valueOf(text);
            case INTEGER -> Integer.valueOf(text);
            case LONG -> Long.valueOf(text);
            case FLOAT -> Float.valueOf(text);
            case DOUBLE -> Double.valueOf(text);
            case DECIMAL -> new BigDecimal(text);
            case DATE -> LocalDate.parse(text);
            case TIME -> LocalTime.parse(text);
            case TIMESTAMP, TIMESTAMP_NANO -> text.contains("+") ? OffsetDateTime.parse(text) : LocalDateTime.parse(text);
            case FIXED -> HexFormat.of().parseHex(text);
            case VARIANT -> Variant.of(Variants.emptyMetadata(), Variants.of(text));
            default -> SingleValueParser.fromJson(type, value);
        };
    }

    /** "format", else Parquet. */
    static FileFormat format(JsonNode request) {
        return FileFormat.fromString(request.path("format").asText("parquet"));
    }

    static EncryptedOutputFile newFile(Table table, FileFormat format) {
        String path = format.addExtension(table.location() + "/data/" + UUID.randomUUID());
        return table.encryption().encrypt(table.io().newOutputFile(path));
    }

    /** "properties" come on top of the table's. */
    static GenericFileWriterFactory.Builder writers(Table table, JsonNode request) {
        Map<String, String> properties = new HashMap<>();
        request.path("properties").properties().forEach(pair -> properties.put(pair.getKey(), pair.getValue().asText()));
        return new GenericFileWriterFactory.Builder(table)
                .dataFileFormat(format(request))
                .deleteFileFormat(format(request))
                .writerProperties(properties);
    }

    /** "spec_id", else the current spec. */
    static PartitionSpec spec(Table table, JsonNode request) {
        return table.specs().get(request.path("spec_id").asInt(table.spec().specId()));
    }

    /** "partition": a list of values, one for each field of the spec. */
    static StructLike partition(Table table, JsonNode request) {
        Types.StructType struct = spec(table, request).partitionType();
        Record values = GenericRecord.create(struct);
        for (int i = 0; i < struct.fields().size(); i++)
            values.set(i, SingleValueParser.fromJson(
                    struct.fields().get(i).type(), request.get("partition").get(i)));
        return struct.fields().isEmpty() ? null : values;
    }

    static DataFile writeData(Table table, JsonNode request) throws IOException {
        var writer = writers(table, request).build()
                .newDataWriter(newFile(table, format(request)), spec(table, request), partition(table, request));
        try (writer) {
            for (JsonNode row : request.get("rows"))
                writer.write(toRecord(row, table.schema().asStruct()));
        }
        return writer.toDataFile();
    }

    /** "positions": sorted pairs of a data file's recorded path and a row number. */
    static DeleteFile writePositionDeletes(Table table, JsonNode request) throws IOException {
        var writer = writers(table, request).build()
                .newPositionDeleteWriter(newFile(table, format(request)), spec(table, request), partition(table, request));
        try (writer) {
            for (JsonNode pair : request.get("positions"))
                writer.write(PositionDelete.<Record>create()
                        .set(pair.get(0).asText(), pair.get(1).asLong()));
        }
        return writer.toDeleteFile();
    }

    /** "columns": the names to match on; "rows": their values. */
    static DeleteFile writeEqualityDeletes(Table table, JsonNode request) throws IOException {
        List<String> columns = new ArrayList<>();
        request.get("columns").forEach(name -> columns.add(name.asText()));
        Schema keys = table.schema().select(columns);
        var writer = writers(table, request)
                .equalityDeleteRowSchema(keys)
                .equalityFieldIds(columns.stream().mapToInt(name -> keys.findField(name).fieldId()).toArray())
                .build()
                .newEqualityDeleteWriter(newFile(table, format(request)), spec(table, request), partition(table, request));
        try (writer) {
            for (JsonNode row : request.get("rows")) writer.write(toRecord(row, keys.asStruct()));
        }
        return writer.toDeleteFile();
    }
}
