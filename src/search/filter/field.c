#include "base/limits.h"
#include "base/spelling.h"
#include "bpmn/value/json.h"
#include "search/filter/scanner.h"

const char *const FIELD_NAMES[FIELD_KINDS + 1] = {
    "id",   "kind",     "workflow", "version", "state", "key",    "parent",    "startedAt",  "finishedAt", "duration",
    "step", "incident", "error",    "text",    "input", "result", "variables", "attributes", "task",       NULL};

const char *const TASK_MEMBER_NAMES[TASK_MEMBERS + 1] = {
    "id",       "name",    "element", "assignee", "owner", "candidateGroup", "candidateUser",
    "priority", "created", "due",     "followUp", NULL};

/* The place of the NULL at the end, if it is not there. */
static int find_name(Fragment word, const char *const *names)
{
    int i = 0;
    while (names[i] != NULL && (strlen(names[i]) != word.size || memcmp(names[i], word.text, word.size) != 0))
        i++;
    return i;
}

Field field_of(FieldKind kind)
{
    return (Field){.kind = kind, .name = text_from(FIELD_NAMES[kind])};
}

Field field_member(const Field *field, Text *member)
{
    g_autoptr(GString) name = g_string_append_c(g_string_new(field->name->data), '.');
    if (member->size > 0 && !g_ascii_isdigit(member->data[0]) && word_size(member->data) == member->size)
        g_string_append(name, member->data);
    else
        json_append_text(name, member);
    Field inner = {field->kind, text_new(name->str, name->len),
                   g_ptr_array_new_with_free_func((GDestroyNotify)text_unref)};
    for (guint i = 0; i < field_depth(field); i++)
        g_ptr_array_add(inner.path, text_ref(field->path->pdata[i]));
    g_ptr_array_add(inner.path, text_ref(member));
    return inner;
}

Field field_copy(const Field *field)
{
    return (Field){field->kind, text_ref(field->name), field->path == NULL ? NULL : g_ptr_array_ref(field->path)};
}

void field_clear(Field *field)
{
    g_clear_pointer(&field->name, text_unref);
    g_clear_pointer(&field->path, g_ptr_array_unref);
}

TaskMember field_task_member(const Field *field)
{
    return (TaskMember)find_name(fragment_of(field->path->pdata[0]), TASK_MEMBER_NAMES);
}

ScalarType field_type(const Field *field)
{
    if (field->kind == FIELD_TASK) {
        TaskMember member = field_task_member(field);
        return member < TASK_PRIORITY ? SCALAR_STRING : member == TASK_PRIORITY ? SCALAR_NUMBER : SCALAR_TIME;
    }
    if (field->kind == FIELD_STARTED_AT || field->kind == FIELD_FINISHED_AT)
        return SCALAR_TIME;
    return field->kind == FIELD_DURATION ? SCALAR_NUMBER : field->kind < FIELD_INPUT ? SCALAR_STRING : SCALAR_ANY;
}

static bool refuse_unknown(Scanner *scanner, Fragment word)
{
    static const char *const OTHER_NAMES[] = {"status", "businessKey", "name", "output", "createdAt", "endedAt", NULL};
    static const FieldKind MEANINGS[] = {FIELD_STATE,  FIELD_KEY,        FIELD_WORKFLOW,
                                         FIELD_RESULT, FIELD_STARTED_AT, FIELD_FINISHED_AT};
    size_t other = (size_t)find_name(word, OTHER_NAMES);
    const char *nearest =
        other < G_N_ELEMENTS(MEANINGS) ? FIELD_NAMES[MEANINGS[other]] : nearest_name(word, FIELD_NAMES);
    if (nearest != NULL)
        return scanner_fail(scanner, word, "there is no field %.*s. Did you mean %s?", SHOWN_PART(word), nearest);
    return scanner_fail(scanner, word,
                        "there is no field %.*s. For your own data write input.%.*s or variables.%.*s, and to look for "
                        "the word write \"%.*s\"",
                        SHOWN_PART(word), SHOWN_PART(word), SHOWN_PART(word), SHOWN_PART(word));
}

static Text *scan_member_name(Scanner *scanner)
{
    Fragment word = {scanner->at, word_size(scanner->at)};
    if (*word.text == '"' || *word.text == '\'')
        return scan_string(scanner);
    if (word.size == 0) {
        scanner_expected(scanner, "a name right after the dot");
        return NULL;
    }
    if (g_ascii_isdigit(*word.text)) {
        scanner_fail(scanner, word,
                     "a list needs no index, because each element is tested. Quote a name that begins with a digit");
        return NULL;
    }
    scanner->at += word.size;
    return text_new(word.text, word.size);
}

static bool scan_member(Scanner *scanner, Field *field)
{
    const char *start = ++scanner->at;
    g_autoptr(Text) member = scan_member_name(scanner);
    if (member == NULL)
        return false;
    Fragment place = scanner_since(scanner, start);
    if (field->kind < FIELD_INPUT || (field->kind >= FIELD_ATTRIBUTES && field->path != NULL))
        return scanner_fail(scanner, place, "%s has no members", field->name->data);
    if (member->size > NAME_BYTES_MAX)
        return scanner_fail(scanner, place, "a name may have at most %zu bytes", NAME_BYTES_MAX);
    if (field_depth(field) == FIELD_DEPTH_MAX)
        return scanner_fail(scanner, place, "a path may have at most %d names", FIELD_DEPTH_MAX);
    if (field->kind == FIELD_TASK && find_name(fragment_of(member), TASK_MEMBER_NAMES) == TASK_MEMBERS) {
        const char *nearest = nearest_name(fragment_of(member), TASK_MEMBER_NAMES);
        g_autofree char *all = g_strjoinv(", ", (char **)TASK_MEMBER_NAMES);
        return nearest != NULL
                   ? scanner_fail(scanner, place, "a task has no %.*s. Did you mean %s?", SHOWN_PART(place), nearest)
                   : scanner_fail(scanner, place, "a task has no %.*s. It has %s", SHOWN_PART(place), all);
    }
    g_auto(Field) outer = *field;
    *field = field_member(&outer, member);
    return true;
}

bool scan_field(Scanner *scanner, Field *field)
{
    Fragment word = scanner_next(scanner);
    if (word_size(word.text) == 0)
        return scanner_expected(scanner, "a field");
    FieldKind kind = (FieldKind)find_name(word, FIELD_NAMES);
    if (kind == FIELD_KINDS)
        return refuse_unknown(scanner, word);
    scanner->at += word.size;
    *field = field_of(kind);
    while (*scanner->at == '.')
        if (!scan_member(scanner, field))
            return false;
    if (*scanner->at == '[')
        return scanner_fail(scanner, scanner_next(scanner),
                            "write a dot before each name. A list needs no index, because each element is tested");
    return kind < FIELD_VARIABLES || field->path != NULL ||
           scanner_fail(scanner, word, "%s needs a name after it, as in %s.%s", field->name->data, field->name->data,
                        kind == FIELD_TASK ? "assignee" : "customer");
}

bool field_parse(const Text *text, Field *field, GError **error)
{
    Scanner scanner = {.what = "field", .error = error};
    *field = (Field){0};
    if (scanner_begin(&scanner, text) && scan_field(&scanner, field) &&
        (scanner_peek(&scanner) == '\0' || scanner_expected(&scanner, "nothing more")))
        return true;
    field_clear(field);
    return false;
}
