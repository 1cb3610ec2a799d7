/* The methods of strings that take a regular expression. They use PCRE2 itself and not GRegex, because its match limit
 * begins again at each place in the text and ignores scanning. Here a callout before each item counts both. */
#include "base/limits.h"
#include "bpmn/formula/method.h"
#include "bpmn/formula/pattern_work.h"

/* What one step of matching counts for, in bytes of work. */
#define STEP_WORK 16
#define PIECE_WORK 128

typedef struct {
    const Call *call;
    const Text *subject;
    size_t position;
    size_t work;
    pcre2_code *code;
    pcre2_match_context *context;
    pcre2_match_data *match;
} Matcher;

static void matcher_clear(Matcher *matcher)
{
    *matcher->call->work += matcher->work;
    pcre2_match_data_free(matcher->match);
    pcre2_match_context_free(matcher->context);
    pcre2_code_free(matcher->code);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Matcher, matcher_clear)

/* How far an item may read and then fail, which no change of position shows: a back reference, or x{1000}. */
static size_t hidden_reach(const char *item, size_t length, size_t rest)
{
    if (length > 1 && ((item[0] == '\\' && strchr("123456789gk", item[1]) != NULL) || strncmp(item, "(?P=", 4) == 0))
        return rest;
    const char *brace = memrchr(item, '{', length);
    return length + (brace == NULL ? 0 : MIN(g_ascii_strtoull(brace + 1, NULL, 10), rest));
}

size_t pattern_step_work(const char *pattern, const pcre2_callout_block *step, size_t *position)
{
    size_t now = step->current_position;
    size_t moved = MAX(now, *position) - MIN(now, *position);
    *position = now;
    return STEP_WORK + moved +
           hidden_reach(pattern + step->pattern_position, step->next_item_length, step->subject_length - now);
}

static int count_step(pcre2_callout_block *step, void *data)
{
    Matcher *matcher = data;
    matcher->work += pattern_step_work(matcher->call->texts[0]->data, step, &matcher->position);
    return matcher->work > EXPRESSION_WORK_MAX ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static Value *refuse(const Matcher *matcher, int code)
{
    PCRE2_UCHAR reason[128];
    pcre2_get_error_message(code, reason, sizeof reason);
    return call_fail(matcher->call, "%s, in the regular expression '%s'",
                     code == PCRE2_ERROR_MATCHLIMIT ? "too much work" : (char *)reason, matcher->call->texts[0]->data);
}

static bool matcher_compile(Matcher *matcher, uint32_t options)
{
    const Text *pattern = matcher->call->texts[0];
    int code;
    PCRE2_SIZE offset;
    matcher->subject = value_content(matcher->call->self);
    matcher->code =
        pcre2_compile((PCRE2_SPTR)pattern->data, pattern->size,
                      options | PCRE2_UTF | PCRE2_AUTO_CALLOUT | PCRE2_NEVER_BACKSLASH_C, &code, &offset, NULL);
    if (matcher->code == NULL)
        return refuse(matcher, code) != NULL;
    matcher->match = pcre2_match_data_create_from_pattern(matcher->code, NULL);
    matcher->context = pcre2_match_context_create(NULL);
    pcre2_set_callout(matcher->context, count_step, matcher);
    pcre2_set_heap_limit(matcher->context, VALUE_BYTES_MAX / KIB);
    return true;
}

/* The subject's encoding is checked only by a search from its start. */
static int search(Matcher *matcher, size_t from, uint32_t options)
{
    return pcre2_match(matcher->code, (PCRE2_SPTR)matcher->subject->data, matcher->subject->size, from,
                       options | (from > 0 ? PCRE2_NO_UTF_CHECK : 0), matcher->match, matcher->context);
}

static Value *matches(const Call *call)
{
    g_auto(Matcher) matcher = {.call = call};
    if (!matcher_compile(&matcher, PCRE2_ANCHORED | PCRE2_ENDANCHORED))
        return NULL;
    int outcome = search(&matcher, 0, 0);
    return outcome >= PCRE2_ERROR_NOMATCH ? value_boolean(outcome >= 0) : refuse(&matcher, outcome);
}

/* The variant is PCRE2_SUBSTITUTE_GLOBAL or 0. */
static Value *replace(const Call *call)
{
    g_auto(Matcher) matcher = {.call = call};
    if (!matcher_compile(&matcher, 0))
        return NULL;
    const Text *subject = matcher.subject;
    const Text *replacement = call->texts[1];
    uint32_t options = (uint32_t)call->variant | PCRE2_SUBSTITUTE_EXTENDED | PCRE2_SUBSTITUTE_UNSET_EMPTY;
    for (size_t room = 2 * subject->size + KIB;; room = MIN(4 * room, VALUE_BYTES_MAX + 1)) {
        g_autofree char *out = g_malloc(room);
        PCRE2_SIZE size = room;
        int outcome = pcre2_substitute(matcher.code, (PCRE2_SPTR)subject->data, subject->size, 0, options,
                                       matcher.match, matcher.context, (PCRE2_SPTR)replacement->data, replacement->size,
                                       (PCRE2_UCHAR *)out, &size);
        if (outcome >= 0)
            return string_of(out, size);
        if (outcome != PCRE2_ERROR_NOMEMORY)
            return refuse(&matcher, outcome);
        if (!check_result_size(room, call->error))
            return NULL;
    }
}

/* As Java's: a limit above 0 is the most pieces, and with a limit of 0 the empty pieces at the end are dropped. */
static Value *split(const Call *call)
{
    g_auto(Matcher) matcher = {.call = call};
    if (!matcher_compile(&matcher, 0))
        return NULL;
    const Text *subject = matcher.subject;
    int64_t limit = call->numbers[1];
    g_autoptr(GPtrArray) pieces = value_array_new();
    size_t from = 0;
    while (limit <= 0 || pieces->len < limit - 1) {
        int outcome = search(&matcher, from, PCRE2_NOTEMPTY_ATSTART);
        if (outcome == PCRE2_ERROR_NOMATCH)
            break;
        if (outcome < 0)
            return refuse(&matcher, outcome);
        const PCRE2_SIZE *found = pcre2_get_ovector_pointer(matcher.match);
        g_ptr_array_add(pieces, string_of(subject->data + from, found[0] - from));
        from = found[1];
        matcher.work += PIECE_WORK;
    }
    g_ptr_array_add(pieces, string_of(subject->data + from, subject->size - from));
    while (limit == 0 && from > 0 && pieces->len > 0 && value_content(pieces->pdata[pieces->len - 1])->size == 0)
        g_ptr_array_remove_index(pieces, pieces->len - 1);
    return value_list(g_steal_pointer(&pieces));
}

const Method PATTERN_METHODS[] = {
    {"matches", "s", .run = matches},       {"replaceAll", "ss", replace, .variant = PCRE2_SUBSTITUTE_GLOBAL},
    {"replaceFirst", "ss", .run = replace}, {"split", "s", .run = split},
    {"split", "sn", .run = split},          {0},
};
