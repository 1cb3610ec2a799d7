#include "api/http/search/lines.h"

#include "api/http/instances/views.h"
#include "api/http/search/csv.h"
#include "bpmn/value/forms.h"
#include "bpmn/value/json.h"
#include "bpmn/value/references.h"

#define LIST_FIELDS (FIELD_BIT(FIELD_STEP) | FIELD_BIT(FIELD_INCIDENT) | FIELD_BIT(FIELD_ERROR) | FIELD_BIT(FIELD_TASK))
/* Arrays inside arrays are followed no deeper, so that no value is walked more often. */
#define NESTING_MAX 32

typedef struct {
    const Record *run;
    Document *document;
    Text *variables; /* Once they have been needed. */
    /* What one field has: JSON values with commas between them. */
    const Field *field;
    GString *values;
    size_t count;
    bool is_list; /* Other instances may have several there, even if this one has not. */
} Line;

static Line line_new(const Record *run, Document *document)
{
    return (Line){.run = run, .document = document, .values = g_string_new(NULL)};
}

static void line_clear(Line *line)
{
    text_unref(line->variables);
    g_string_free(line->values, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Line, line_clear)

static GString *next_value(Line *line)
{
    return line->count++ > 0 ? g_string_append_c(line->values, ',') : line->values;
}

/* A form that a cycle has left. Its `id` is not the user's. */
static bool is_link(Fragment object)
{
    Fragment tag = json_text_member(object, "$pawl");
    return fragment_is_text(tag, "shared") || fragment_is_text(tag, "ref");
}

static void pick(Line *line, Fragment json, guint depth, unsigned nesting)
{
    if (json.size > 0 && depth == field_depth(line->field)) {
        json_append_compact(next_value(line), json);
    } else if (fragment_kind(json) == '{' && !is_link(json)) {
        pick(line, json_text_member(json, ((const Text *)line->field->path->pdata[depth])->data), depth + 1, nesting);
    } else if (fragment_kind(json) == '[' && nesting < NESTING_MAX) {
        line->is_list = true;
        for (FragmentWalk walk = fragment_walk(json); fragment_next(&walk);)
            pick(line, walk.value, depth, nesting + 1);
    }
}

static bool add_scalar(void *context, Value *scalar)
{
    Line *line = context;
    if (field_type(line->field) == SCALAR_TIME)
        g_string_append_printf(next_value(line), "\"%s\"", date_format_utc(value_as_whole(scalar)).text);
    else
        value_write_plain(next_value(line), scalar);
    return true;
}

static const Text *find_json(Line *line, FieldKind kind)
{
    const Run *run = &line->run->run;
    if (kind == FIELD_VARIABLES && line->variables == NULL)
        line->variables = document_variables(line->document);
    return kind == FIELD_INPUT                                   ? run->input
           : kind == FIELD_RESULT && run->end == STATE_COMPLETED ? run->result
           : kind == FIELD_ATTRIBUTES                            ? run->attributes
           : kind == FIELD_VARIABLES                             ? line->variables
                                                                 : NULL;
}

/* Users' data is taken as it was written. What plain JSON does not lead to is taken as a filter sees it. */
static void gather(Line *line, const Field *field)
{
    line->field = field;
    line->count = 0;
    line->is_list = (LIST_FIELDS & FIELD_BIT(field->kind)) != 0;
    g_string_truncate(line->values, 0);
    const Text *json = find_json(line, field->kind);
    g_autoptr(Text) expanded = json != NULL && field_depth(field) > 0 ? references_expand(fragment_of(json)) : NULL;
    if (json != NULL)
        pick(line, fragment_trim(fragment_of(expanded != NULL ? expanded : json)), 0, 0);
    if (line->count == 0)
        document_visit_field(line->document, field, add_scalar, line);
}

static Fragment gathered(Line *line, bool as_list)
{
    if (as_list)
        g_string_append_c(g_string_prepend_c(line->values, '['), ']');
    return line->values->len == 0 ? (Fragment){"null", strlen("null")}
                                  : (Fragment){line->values->str, line->values->len};
}

static void put_whole(GString *out, Line *line)
{
    put_instance_summary(line->values, line->run);
    g_string_truncate(line->values, line->values->len - 1);
    put_value(line->values, "variables", find_json(line, FIELD_VARIABLES));
    end_object(line->values);
    json_append_compact(out, gathered(line, false));
}

void line_put_json(GString *out, const GArray *fields, const Record *run, Document *document)
{
    g_auto(Line) line = line_new(run, document);
    if (fields->len == 0)
        put_whole(out, &line);
    for (guint i = 0; i < fields->len; i++) {
        const Field *field = &g_array_index(fields, Field, i);
        gather(&line, field);
        json_append_text(g_string_append_c(out, i == 0 ? '{' : ','), field->name);
        Fragment value = gathered(&line, line.is_list || line.count > 1);
        g_string_append_len(g_string_append_c(out, ':'), value.text, (gssize)value.size);
    }
    g_string_append(out, fields->len == 0 ? "\n" : "}\n");
}

void line_put_csv_head(GString *out, const GArray *fields)
{
    for (guint i = 0; i < fields->len; i++)
        csv_put_text(g_string_append(out, i == 0 ? CSV_START : ","), fragment_of(g_array_index(fields, Field, i).name));
    g_string_append(out, CSV_ROW_END);
}

void line_put_csv(GString *out, const GArray *fields, const Record *run, Document *document)
{
    g_auto(Line) line = line_new(run, document);
    size_t start = out->len;
    for (guint i = 0; i < fields->len; i++) {
        gather(&line, &g_array_index(fields, Field, i));
        csv_put_value(g_string_append(out, i == 0 ? "" : ","), gathered(&line, line.count > 1));
    }
    /* Readers pass over an empty line. */
    g_string_append(out, out->len == start ? "\"\"" CSV_ROW_END : CSV_ROW_END);
}
