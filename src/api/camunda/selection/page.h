/* Gathers the rows that a selection's paging asks for, out of all that pass its filter. */
#pragma once

#include "api/camunda/selection/selection.h"

/* Like the functions of writer.h, it puts a comma first if one is needed. */
typedef void (*RowWriter)(GString *out, const Kind *kind, const Row *row);

typedef struct {
    const Selection *selection;
    RowWriter put;    /* Without it, rows are only counted. */
    bool is_distinct; /* Of the rows with the same sort keys, only one counts. */
    GString *out;     /* The rows, with commas between them. */
    int64_t count;    /* Of the rows that it has been given. */

    GTree *best; /* If it is sorted: the rows up to the page's end, so far. */
    size_t best_bytes;
} Page;

/* Sets the row's error if the page grows too large. */
void page_add(Page *page, const Row *row);
/* Whether no further row could get in. */
bool page_is_full(const Page *page);
/* The same for rows that come after that time by the first sort key, which is a date. */
bool page_ends_before(const Page *page, int64_t time);
size_t page_size(const Page *page);
/* Completes `out`. */
void page_finish(Page *page);
void page_clear(Page *page);
