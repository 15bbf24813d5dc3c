/*
 * The steps of the search for a CSV's head. Every choice rests on whole lines alone, tried in a
 * fixed order, so it comes out the same however the text arrives.
 */
#ifndef BERGFS_FORMAT_TEXT_CSV_SEARCH_H
#define BERGFS_FORMAT_TEXT_CSV_SEARCH_H

#include "format/text/csv_head.h"

/* What a step that returns an int finds. */
enum { NO, YES, NEED_MORE };

/* A line, and the text from it on. */
struct csv_position {
    struct slice line, rest;
    int64_t number;
};

struct csv_search {
    const struct type *columns;
    const struct read_options *options;
    bool last;
    char separators[5]; /* the candidates, the likeliest first */
    bool trusts_first;  /* it wins a tie */
    struct csv_record record;
};

void csv_search_free(struct csv_search *search);

/* Sets `line`. NO at the end of the input. */
int csv_find_line(const struct csv_search *search, struct csv_position *at);
/* The same, after any blank lines. */
int csv_find_filled_line(const struct csv_search *search, struct csv_position *at);
void csv_pass_line(struct csv_position *at);
/* With what the options state. */
struct csv_dialect csv_dialect_of(const struct csv_search *search, char separator, bool is_spaced);
/* Fills in the search's record. NO if the text is malformed with this separator. */
int csv_try_scan(struct csv_search *search, struct slice text, char separator);

/* `a, b, c` has a space after every separator, which then belongs to no value. */
bool csv_is_spaced(const struct csv_record *record);
/* Whether it has nothing but separators and spaces. */
bool csv_line_is_bare(struct slice line);
/*
 * A title is words in the first cell alone. It may have the punctuation of prose, unless that gives
 * it the `width` of a row. A bare line counts too.
 */
bool csv_is_title(struct slice line, size_t width);
/* The same, where the separator may be a stated one. */
bool csv_may_be_title(const struct csv_search *search, struct slice line, size_t width);
/* Ends the search at this line, and returns 1. */
int csv_settle(struct csv_head *head, const struct csv_position *at, bool has_header);

/* csv_head_find where there are no column names to go by. */
int csv_guess_head(struct csv_head *head, struct csv_search *search, struct csv_position first,
                   struct error *err);

#endif
