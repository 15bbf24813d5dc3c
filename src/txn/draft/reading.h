/* Between a transaction and the reading of its rows: the options that go in, and what comes out. */
#ifndef BERGFS_TXN_DRAFT_READING_H
#define BERGFS_TXN_DRAFT_READING_H

#include "txn/draft/input.h"
#include "txn/draft/options.h"

/* Borrows from its arguments. ROLE_DOCUMENT stands for the rows of one of a document's actions. */
struct ingest_input reading_input(const struct input *rows,
                                  const struct transaction_options *options);
/* Sets the options with which text of this form is read again, whatever the table's defaults. */
void reading_restate(struct json *options, struct text_form form);
/* Adds the warnings and `skipped-rows` to a result's details, which are made if they are NULL. */
void reading_add_to_details(struct json **details, const struct read_report *report);

/* Hands the rows that did not fit to the input's keeper. */
int reading_keep_bad_rows(const struct input *input, const struct read_report *report,
                          struct error *err);
/* Whether `evolve` may have to change the schema for this whole input, which no journal can do. */
bool reading_may_evolve(const struct input *input, const struct transaction_options *options,
                        const struct schema *schema);

#endif
