/* JSON objects as the rows of a table with aligned columns. */
#pragma once

#include "base/fragment.h"

/* As a column's member: every member that has a value and no column of its own, as name=value. */
#define OTHER_MEMBERS "*"

typedef struct {
    const char *title;
    const char *member; /* a path for fragment_get */
} TableColumn;

typedef struct Table Table;

/* `columns` is borrowed, and ends with a NULL title. */
Table *table_new(const TableColumn *columns);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

void table_add(Table *table, Fragment object);

/* Prints nothing, and returns false, if there is no row. */
bool table_print(const Table *table);
