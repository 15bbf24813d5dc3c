/* What keeps a table readable while its schema changes. Refusals are EINVAL. */
#ifndef BERGFS_TXN_DRAFT_EVOLUTION_H
#define BERGFS_TXN_DRAFT_EVOLUTION_H

#include "txn/draft/draft.h"

/*
 * Whether files written for one schema can be read with another. Where a column has become
 * required, each file's metrics must prove that it holds no null there.
 */
int evolution_check_files(const struct schema *written, const struct schema *schema,
                          const struct file_list *files, struct error *err);
/* The same for the files of a snapshot and the draft's schema. */
int draft_check_snapshot_fits(struct draft *draft, const struct snapshot *snapshot,
                              struct error *err);

/* Refuses what the table's format version lacks, and a primary key that Iceberg does not allow. */
int evolution_check_schema(const struct metadata *table, const struct schema *schema,
                           struct error *err);
int evolution_check_lineage_names(const struct metadata *table, const struct schema *schema,
                                  struct error *err);
int evolution_check_primary_key(const struct schema *schema, struct error *err);
/* Whether a column has the field's name, other than the one that it copies unchanged. */
bool partition_name_clashes(const struct partition_field *field, const struct schema *schema);

/*
 * Makes a schema and a spec current, unless that takes a column away from the spec, the indexes or
 * the sort order. Also brings the name mapping up to date.
 */
int draft_set_shape(struct draft *draft, const struct schema *schema, const struct spec *spec,
                    struct error *err);
/* Makes a table of an empty folder, with bergfs's default properties. `spec` may be NULL. */
int draft_create_table(struct draft *draft, const struct schema *schema, const struct spec *spec,
                       struct error *err);
/* Has the name mapping give files without field ids, and with these names, these ids. */
int draft_map_names(struct draft *draft, const struct schema *written, struct error *err);
/* Whether a spec, an index or the sort order names this field of its schema, or one inside it. */
bool draft_depends_on_field(const struct draft *draft, int32_t id);

#endif
