#include "cli/output/table.h"

#include "cli/output/terminal.h"

#include <stdio.h>

#define CELL_CHARACTERS 100
#define GAP 2

struct Table {
    const TableLayout *layout;
    size_t column_count;
    size_t *widths;
    GPtrArray *cells; /* row by row, the titles first */
};

static void add_cell(Table *table, char *cell)
{
    size_t *width = &table->widths[table->cells->len % table->column_count];
    *width = MAX(*width, terminal_width(cell));
    g_ptr_array_add(table->cells, cell);
}

Table *table_new(const TableLayout *layout)
{
    const TableColumn *columns = layout->columns;
    Table *table = g_new0(Table, 1);
    table->layout = layout;
    while (columns[table->column_count].title != NULL)
        table->column_count++;
    table->widths = g_new0(size_t, table->column_count);
    table->cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < table->column_count; i++)
        add_cell(table, g_strdup(columns[i].title));
    return table;
}

void table_free(Table *table)
{
    g_ptr_array_unref(table->cells);
    g_free(table->widths);
    g_free(table);
}

static bool has_column(const Table *table, Fragment name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (fragment_is_text(name, table->layout->columns[i].member))
            return true;
    return false;
}

static void append_other_members(const Table *table, GString *cell, Fragment object)
{
    for (FragmentWalk walk = fragment_walk(object); fragment_next(&walk);) {
        if (fragment_is_null(walk.value) || has_column(table, walk.name))
            continue;
        g_string_append(cell, cell->len > 0 ? " " : "");
        terminal_append_value(cell, walk.name, CELL_CHARACTERS);
        g_string_append_c(cell, '=');
        terminal_append_value(cell, walk.value, CELL_CHARACTERS);
    }
}

void table_add(Table *table, Fragment object)
{
    g_autofree char *remark = table->layout->remark != NULL ? table->layout->remark(object) : NULL;
    for (const TableColumn *column = table->layout->columns; column->title != NULL; column++) {
        GString *cell = g_string_new(NULL);
        if (!g_str_equal(column->member, REMARK))
            terminal_append_value(cell, fragment_get(object, column->member), CELL_CHARACTERS);
        else if (remark != NULL)
            g_string_append(cell, remark);
        else
            append_other_members(table, cell, object);
        add_cell(table, g_string_free(cell, false));
    }
}

void table_add_all(Table *table, Fragment array)
{
    for (FragmentWalk walk = fragment_walk(array); fragment_next(&walk);)
        table_add(table, walk.value);
}

bool table_print(const Table *table)
{
    if (table->cells->len == table->column_count)
        return false;
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t row = 0; row < table->cells->len; row += table->column_count) {
        g_string_truncate(line, 0);
        for (size_t i = 0; i < table->column_count; i++) {
            const char *cell = table->cells->pdata[row + i];
            g_string_append_printf(line, "%s%*s", cell, (int)(table->widths[i] - terminal_width(cell) + GAP), "");
        }
        puts(g_strchomp(line->str));
    }
    return true;
}

void table_print_list(const Table *table, bool has_more)
{
    if (!table_print(table))
        terminal_note("no %s", table->layout->plural);
    else if (has_more)
        terminal_note("there may be more %s: raise --limit, or use --limit 0 for all", table->layout->plural);
}
