#include "inputs.h"

void inputs_visit(const FuzzTarget *target, SeedTaker take)
{
    if (target->sow != NULL)
        target->sow(take);
    g_autofree char *path = g_strdup_printf("tests/fuzz/inputs/%s.txt", target->name);
    g_autoptr(Text) file = read_file(path);
    g_auto(GStrv) lines = g_strsplit(file->data, "\n", 0);
    for (int i = 0; lines[i] != NULL; i++) {
        const char *line = lines[i];
        if (line[0] == '\0' || line[0] == '#')
            continue;
        if (g_str_has_prefix(line + 1, " @")) {
            g_autoptr(Text) named = read_file(line + 3);
            take(line[0], named->data, named->size);
            continue;
        }
        g_autoptr(GBytes) input = line[1] == ' ' ? g_uri_unescape_bytes(line + 2, -1, NULL, NULL) : NULL;
        if (input == NULL)
            g_error("%s:%d is not a letter, a space and percent-encoded bytes", path, i + 1);
        take(line[0], g_bytes_get_data(input, NULL), g_bytes_get_size(input));
    }
}
