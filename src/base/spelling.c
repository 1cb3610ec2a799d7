#include "base/spelling.h"

#include <string.h>

/* No name that is suggested is as long. */
#define NEAR_BYTES_MAX 24

/* How many letters must be added, dropped, changed or swapped. Case does not count. */
static size_t edit_distance(Fragment word, const char *name)
{
    size_t size = strlen(name);
    size_t edits[NEAR_BYTES_MAX + 1][NEAR_BYTES_MAX + 1] = {0};
    for (size_t i = 0; i <= word.size; i++) {
        for (size_t j = 0; j <= size; j++) {
            edits[i][j] = i + j;
            if (i == 0 || j == 0)
                continue;
            bool differs = g_ascii_tolower(word.text[i - 1]) != g_ascii_tolower(name[j - 1]);
            edits[i][j] = MIN(edits[i - 1][j - 1] + differs, MIN(edits[i - 1][j], edits[i][j - 1]) + 1);
            if (i > 1 && j > 1 && word.text[i - 1] == name[j - 2] && word.text[i - 2] == name[j - 1])
                edits[i][j] = MIN(edits[i][j], edits[i - 2][j - 2] + 1);
        }
    }
    return edits[word.size][size];
}

const char *nearest_name(Fragment word, const char *const *names)
{
    const char *nearest = NULL;
    size_t least = (word.size + 1) / 3 + 1;
    for (; *names != NULL && word.size <= NEAR_BYTES_MAX; names++) {
        size_t distance = edit_distance(word, *names);
        if (word.size >= 3 && g_ascii_strncasecmp(word.text, *names, word.size) == 0)
            distance = MIN(distance, 1);
        if (distance < least) {
            least = distance;
            nearest = *names;
        }
    }
    return nearest;
}
