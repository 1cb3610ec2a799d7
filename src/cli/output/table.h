/* JSON objects as the rows of a table with aligned columns. */
#pragma once

#include "base/fragment.h"

/* As a column's member: the row's remark, or else every member that has a value and no column, as name=value. */
#define REMARK "*"

typedef struct {
    const char *title;
    const char *member; /* a path for fragment_get */
} TableColumn;

/* How one kind of object is listed. */
typedef struct {
    const char *plural;
    const TableColumn *columns; /* ends with a NULL title */
    /* Optional, and may give NULL. It is printed as it is, so users' text in it must pass through terminal.h. */
    char *(*remark)(Fragment object);
} TableLayout;

typedef struct Table Table;

/* `layout` is borrowed. */
Table *table_new(const TableLayout *layout);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

void table_add(Table *table, Fragment object);
void table_add_all(Table *table, Fragment array);

/* Prints nothing, and returns false, if there is no row. */
bool table_print(const Table *table);
/* Notes on standard error that there is no row, or that there may be more. */
void table_print_list(const Table *table, bool has_more);
