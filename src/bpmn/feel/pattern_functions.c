/* The functions that take a regular expression. A pattern that is not one gives null. */
#include "base/limits.h"
#include "bpmn/feel/functions.h"

#include <string.h>

/* PCRE does not tell how much work a search took. So it is tried under each of these limits, and pays for the limit. */
static const int MATCH_LIMITS[] = {64, 1024, 32 * 1024, FEEL_MATCH_STEPS_MAX};

typedef struct {
    FeelRun *run;
    const Text *input;
    const char *pattern;
    const char *flags;
    GRegex *regexes[G_N_ELEMENTS(MATCH_LIMITS)];
    bool is_malformed;
    bool scans;
    size_t from;       /* Where the next search begins. */
    GMatchInfo *match; /* The latest one, which is from `start` to `end`. */
    int start;
    int end;
} Search;

static void search_clear(Search *search)
{
    g_clear_pointer(&search->match, g_match_info_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

/* Whether one of PCRE's steps may read much of the input: in a group or a repeat that never backtracks, in a back
 * reference, or for a count in the hundreds. It errs on the side of yes. */
static bool may_scan(const char *pattern)
{
    for (const char *at = pattern; *at != '\0'; at++) {
        bool in_one_step = (at[0] == '(' && at[1] == '*') ||
                           (at[0] == '(' && at[1] == '?' && strchr(":ism", at[2]) == NULL) ||
                           (strchr("*+}", at[0]) != NULL && at[1] == '+') ||
                           (at[0] == '\\' && strchr("123456789gkX", at[1]) != NULL) ||
                           (at[0] == '{' && strspn(at + 1, "0123456789") > 2);
        if (in_one_step)
            return true;
    }
    return false;
}

static Search search_of(const FeelCall *call, guint flags_place)
{
    Search search = {.run = call->run, .input = call->arguments[0].text, .pattern = call->arguments[1].text->data};
    search.flags = flags_place < call->count ? call->arguments[flags_place].text->data : "";
    search.is_malformed =
        strspn(search.flags, "smix") != strlen(search.flags) || strlen(search.pattern) != call->arguments[1].text->size;
    search.scans = may_scan(search.pattern) || strchr(search.flags, 'x') != NULL;
    feel_spend(call->run, strlen(search.pattern) / 2);
    return search;
}

static GRegex *compile(Search *search, int limit)
{
    FeelRun *run = search->run;
    /* PCRE's limit starts anew at each place that it tries, so the pattern is anchored and walks the input itself. */
    g_autofree char *source = g_strdup_printf(
        "(*LIMIT_MATCH=%d)(*LIMIT_HEAP=%zu)(*NO_AUTO_POSSESS)(*NO_START_OPT)(?s:.*?)\\K(?%s:%s\\E%s)", limit,
        FEEL_MEMORY_BYTES_MAX / KIB, search->flags, search->pattern, strchr(search->flags, 'x') != NULL ? "\n" : "");
    if (run->regexes == NULL)
        run->regexes =
            feel_keep(run, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_regex_unref),
                      (GDestroyNotify)g_hash_table_unref);
    GRegex *regex = g_hash_table_lookup(run->regexes, source);
    if (regex != NULL || !feel_spend(run, 100 + strlen(source)) || !feel_reserve(run, 8 * strlen(source)))
        return regex;
    regex = g_regex_new(source, G_REGEX_ANCHORED, 0, NULL);
    if (regex != NULL)
        g_hash_table_insert(run->regexes, g_steal_pointer(&source), regex);
    search->is_malformed = regex == NULL;
    return regex;
}

static bool search_next(Search *search)
{
    const Text *input = search->input;
    if (search->is_malformed || search->from > input->size)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(MATCH_LIMITS); i++) {
        if (search->regexes[i] == NULL)
            search->regexes[i] = compile(search, MATCH_LIMITS[i]);
        size_t weight = search->scans ? 1 + input->size / 256 : 1;
        if (search->regexes[i] == NULL || !feel_spend(search->run, weight * MATCH_LIMITS[i] / 4))
            return false;
        g_autoptr(GError) error = NULL;
        search_clear(search);
        if (g_regex_match_full(search->regexes[i], input->data, input->size, search->from, 0, &search->match, &error)) {
            g_match_info_fetch_pos(search->match, 0, &search->start, &search->end);
            search->is_malformed = search->start < (int)search->from || search->end < search->start;
            const char *end = input->data + search->end;
            search->from = (search->start == search->end ? g_utf8_next_char(end) : end) - input->data;
            return !search->is_malformed;
        }
        if (error == NULL)
            return false;
    }
    return feel_fail(search->run, "a regular expression needs more than %d steps for one match", FEEL_MATCH_STEPS_MAX);
}

static Datum matches(const FeelCall *call)
{
    g_auto(Search) search = search_of(call, 2);
    bool found = search_next(&search);
    return search.is_malformed ? NO_DATUM : datum_boolean(found);
}

/* $1 stands for a group, and a backslash keeps the next character as it is. */
static bool append_replacement(Search *search, GString *out, const Text *replacement)
{
    int groups = g_regex_get_capture_count(g_match_info_get_regex(search->match));
    const char *end = replacement->data + replacement->size;
    for (const char *at = replacement->data; at < end && feel_spend(search->run, 1);) {
        if (*at != '$') {
            at += *at == '\\' && at + 1 < end;
            feel_append(search->run, out, at++, 1);
            continue;
        }
        int group = g_ascii_digit_value(*++at);
        if (group < 0 || group > groups)
            return false;
        for (at++; g_ascii_isdigit(*at) && group * 10 + (*at - '0') <= groups; at++)
            group = group * 10 + (*at - '0');
        int start = -1;
        int stop = -1;
        if (g_match_info_fetch_pos(search->match, group, &start, &stop) && start >= 0)
            feel_append(search->run, out, search->input->data + start, stop - start);
    }
    return true;
}

static Datum replace(const FeelCall *call)
{
    g_auto(Search) search = search_of(call, 3);
    g_autoptr(GString) out = g_string_new(NULL);
    size_t done = 0;
    for (; search_next(&search); done = search.end) {
        feel_append(call->run, out, search.input->data + done, search.start - done);
        if (!append_replacement(&search, out, call->arguments[2].text))
            return NO_DATUM;
    }
    feel_append(call->run, out, search.input->data + done, search.input->size - done);
    return search.is_malformed ? NO_DATUM : datum_built(call->run, g_steal_pointer(&out));
}

static void add_part(Search *search, Datum *list, size_t start, size_t end)
{
    datum_add(search->run, list, datum_string(search->run, search->input->data + start, end - start));
}

static Datum split(const FeelCall *call)
{
    g_auto(Search) search = search_of(call, 2);
    Datum list = datum_list(call->run);
    size_t done = 0;
    for (; search_next(&search); done = search.end)
        if (search.end > 0)
            add_part(&search, &list, done, search.start);
    add_part(&search, &list, done, search.input->size);
    return search.is_malformed ? NO_DATUM : list;
}

static Datum extract(const FeelCall *call)
{
    g_auto(Search) search = search_of(call, 2);
    Datum list = datum_list(call->run);
    while (search_next(&search))
        add_part(&search, &list, search.start, search.end);
    return search.is_malformed ? NO_DATUM : list;
}

const FeelFunction FEEL_PATTERN_FUNCTIONS[] = {
    {"matches", "input, pattern, flags", "ss|s", matches, 0},
    {"replace", "input, pattern, replacement, flags", "sss|s", replace, 0},
    {"split", "string, delimiter", "ss", split, 0},
    {"extract", "string, pattern", "ss", extract, 0},
    {0},
};
