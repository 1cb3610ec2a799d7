/* Which rows a request wants, and in what order. */
#pragma once

#include "api/camunda/selection/condition.h"

typedef struct {
    const Column *column;
    bool is_descending;
} SortKey;

typedef struct {
    const Kind *kind;
    Condition *filter; /* An OPERATOR_ALL. */
    GArray *sorting;   /* Of SortKey. */
    int64_t first;
    int64_t limit;
} Selection;

/* All rows of a kind. */
void selection_init(Selection *selection, const Kind *kind);
void selection_clear(Selection *selection);

/* The URL's parameters as an object of strings, added to the body's members if it is a POST. One that is repeated
 * becomes an array. */
json_t *request_parameters(Rest *rest);
/* Takes in Camunda's filters, sorting and paging. What it does not know sets the request's error. */
void selection_read(Selection *selection, Rest *rest, const json_t *parameters);
