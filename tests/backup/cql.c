/* usage: cql URL < STATEMENTS
 * Runs one statement from each line, with `$` for the URL's keyspace. Prints each row on a line, with tabs between its
 * cells, so only text is worth selecting. */
#include "store/cql/cql.h"

#include <stdio.h>

static void print_rows(const CqlRequest *request, int columns)
{
    for (size_t row = 0; row < request->rows; row++) {
        for (int column = 0; column < columns; column++) {
            CqlCell cell = cql_cell(request, row, column);
            g_autofree char *text = g_strndup(cell.data == NULL ? "" : cell.data, cell.size);
            g_print("%s%c", g_strdelimit(text, "\t\n", ' '), column + 1 < columns ? '\t' : '\n');
        }
    }
}

static int count_columns(const CqlRequest *request)
{
    int count = 0;
    while (cql_cell(request, 0, count).data != NULL)
        count++;
    return count;
}

static bool run(CqlClient *client, const char *statement, GError **error)
{
    if (g_str_has_prefix(statement, "CREATE ") || g_str_has_prefix(statement, "DROP "))
        return cql_define(client, statement, error);
    g_autoptr(CqlRequest) request = cql_request(statement);
    if (!cql_run(client, request, error))
        return false;
    print_rows(request, count_columns(request));
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        g_printerr("usage: cql URL < STATEMENTS\n");
        return 2;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(CqlClient) client = cql_connect(argv[1], &error);
    g_autofree char *line = NULL;
    size_t room = 0;
    while (error == NULL && getline(&line, &room, stdin) > 0)
        run(client, g_strchomp(line), &error);
    if (error != NULL)
        g_printerr("%s\n", error->message);
    return error != NULL;
}
