/* The functions that take a regular expression. A pattern that is not one gives null. */
#include "base/limits.h"
#include "bpmn/feel/functions.h"
#include "bpmn/formula/pattern_work.h"

#include <string.h>

#define WORK_PER_STEP 16

typedef struct {
    FeelRun *run;
    const Text *input;
    const Text *pattern;
    pcre2_code *code; /* NULL if the pattern or the flags are malformed. */
    pcre2_match_context *context;
    pcre2_match_data *match;
    size_t position; /* Of the latest step. */
    size_t from;     /* Where the next search begins. */
    size_t start;    /* Of the latest match. */
    size_t end;
} Search;

static void search_clear(Search *search)
{
    pcre2_match_data_free(search->match);
    pcre2_match_context_free(search->context);
    pcre2_code_free(search->code);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static Search search_of(const FeelCall *call, guint flags_place)
{
    static const char FLAGS[] = "smix";
    static const uint32_t OPTIONS[] = {PCRE2_DOTALL, PCRE2_MULTILINE, PCRE2_CASELESS, PCRE2_EXTENDED};
    Search search = {.run = call->run, .input = call->arguments[0].text, .pattern = call->arguments[1].text};
    uint32_t options = PCRE2_UTF | PCRE2_AUTO_CALLOUT | PCRE2_NEVER_BACKSLASH_C;
    for (const char *flag = flags_place < call->count ? call->arguments[flags_place].text->data : ""; *flag != '\0';
         flag++) {
        if (strchr(FLAGS, *flag) == NULL)
            return search;
        options |= OPTIONS[strchr(FLAGS, *flag) - FLAGS];
    }
    int code = 0;
    PCRE2_SIZE offset = 0;
    if (feel_spend(call->run, 20 + 4 * search.pattern->size))
        search.code =
            pcre2_compile((PCRE2_SPTR)search.pattern->data, search.pattern->size, options, &code, &offset, NULL);
    if (search.code != NULL) {
        search.match = pcre2_match_data_create_from_pattern(search.code, NULL);
        search.context = pcre2_match_context_create(NULL);
        pcre2_set_heap_limit(search.context, FEEL_MEMORY_BYTES_MAX / KIB);
    }
    return search;
}

static int pay_for_step(pcre2_callout_block *step, void *data)
{
    Search *search = data;
    size_t work = pattern_step_work(search->pattern->data, step, &search->position);
    return feel_spend(search->run, work / WORK_PER_STEP) ? 0 : PCRE2_ERROR_CALLOUT;
}

static bool search_next(Search *search)
{
    const Text *input = search->input;
    if (search->code == NULL || search->from > input->size)
        return false;
    pcre2_set_callout(search->context, pay_for_step, search);
    /* The input's encoding is checked only by the first search. */
    int outcome = pcre2_match(search->code, (PCRE2_SPTR)input->data, input->size, search->from,
                              search->from > 0 ? PCRE2_NO_UTF_CHECK : 0, search->match, search->context);
    if (outcome < 0) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(outcome, reason, sizeof reason);
        return outcome != PCRE2_ERROR_NOMATCH && feel_fail(search->run, "a regular expression failed: %s", reason);
    }
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(search->match);
    search->start = MAX(found[0], search->from);
    search->end = MAX(found[1], search->start);
    search->from = search->start == search->end ? (size_t)(g_utf8_next_char(input->data + search->end) - input->data)
                                                : search->end;
    return true;
}

static Datum matches(const FeelCall *call)
{
    g_auto(Search) search = search_of(call, 2);
    bool found = search_next(&search);
    return search.code == NULL ? NO_DATUM : datum_boolean(found);
}

/* $1 stands for a group, and a backslash keeps the next character as it is. */
static bool append_replacement(Search *search, GString *out, const Text *replacement)
{
    int groups = (int)pcre2_get_ovector_count(search->match) - 1;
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
        const PCRE2_SIZE *found = pcre2_get_ovector_pointer(search->match) + 2 * group;
        if (found[0] < found[1])
            feel_append(search->run, out, search->input->data + found[0], found[1] - found[0]);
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
    return search.code == NULL ? NO_DATUM : datum_built(call->run, g_steal_pointer(&out));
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
    return search.code == NULL ? NO_DATUM : list;
}

static Datum extract(const FeelCall *call)
{
    g_auto(Search) search = search_of(call, 2);
    Datum list = datum_list(call->run);
    while (search_next(&search))
        add_part(&search, &list, search.start, search.end);
    return search.code == NULL ? NO_DATUM : list;
}

const FeelFunction FEEL_PATTERN_FUNCTIONS[] = {
    {"matches", "input, pattern, flags", "ss|s", matches, 0},
    {"replace", "input, pattern, replacement, flags", "sss|s", replace, 0},
    {"split", "string, delimiter", "ss", split, 0},
    {"extract", "string, pattern", "ss", extract, 0},
    {0},
};
