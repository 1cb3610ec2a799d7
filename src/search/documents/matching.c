/* Whether a document passes a filter. A walk goes on only until its test has passed. */
#include "base/limits.h"
#include "search/documents/internal.h"
#include "search/filter/clues.h"

typedef struct {
    FieldWalk walk;
    const Condition *test;
} Trial;

static bool fails_test(void *context, Value *scalar)
{
    const Trial *trial = context;
    return trial->walk.depth == field_depth(trial->walk.field) && !test_accepts(trial->test, scalar);
}

typedef struct {
    const Text *words[FILTER_TESTS_MAX];
    size_t count;
} MissingWords;

static bool strike_word(void *context, const char *word, size_t size)
{
    MissingWords *missing = context;
    for (size_t i = 0; i < missing->count; i++)
        if (missing->words[i]->size == size && memcmp(missing->words[i]->data, word, size) == 0)
            missing->words[i] = missing->words[--missing->count];
    return missing->count > 0;
}

static bool strike_words(void *context, Value *string)
{
    visit_words(value_content(string), strike_word, context);
    return ((const MissingWords *)context)->count > 0;
}

static bool may_strike(void *context, Fragment bytes)
{
    const MissingWords *missing = context;
    return may_have_any_word(bytes, missing->words, missing->count);
}

static bool has_words(Document *document, const Condition *test)
{
    MissingWords missing;
    for (missing.count = 0; missing.count < test->choices->len; missing.count++)
        missing.words[missing.count] = value_content(test->choices->pdata[missing.count]);
    return !walk_field(&(FieldWalk){.document = document,
                                    .field = &test->field,
                                    .goes_below = true,
                                    .wants_only_strings = true,
                                    .visit = strike_words,
                                    .may_matter = may_strike,
                                    .context = &missing});
}

static bool body_has(const Document *document, const Value *string)
{
    const Text *text = value_content(string);
    return memmem(document->stored.body, document->stored.size, text->data, text->size) != NULL;
}

/* Decoding the steps costs ten times as much as looking for their names, which stand in the body as they are. */
static bool is_ruled_out(Document *document, const Condition *test)
{
    FieldKind kind = test->field.kind;
    TaskMember member = kind == FIELD_TASK ? field_task_member(&test->field) : TASK_MEMBERS;
    if ((kind != FIELD_STEP && member != TASK_ELEMENT && member != TASK_ASSIGNEE) || document->record != NULL ||
        (test->test != OPERATOR_IS && test->test != OPERATOR_PREFIX))
        return false;
    return (kind == FIELD_TASK && !document->outline.is_model) || document_outline(document)->end != 0 ||
           !body_has(document, test->operand);
}

static bool judge(void *document, const Condition *test)
{
    if (test->test == OPERATOR_WORDS)
        return has_words(document, test) != test->is_negated;
    if (is_ruled_out(document, test))
        return test->is_negated;
    Trial trial = {{.document = document,
                    .field = &test->field,
                    .goes_below = test->test == OPERATOR_EXISTS,
                    .visit = fails_test,
                    .context = &trial},
                   test};
    return walk_field(&trial.walk) == test->is_negated;
}

bool document_matches(Document *document, const Condition *filter)
{
    return condition_holds(filter, judge, document);
}
