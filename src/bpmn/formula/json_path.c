/* The path is not compiled: each step is read again for each node. An absent node selects nothing, and so serves to
 * read past a step. */
#include "bpmn/formula/json_path.h"

#include "base/error.h"
#include "base/limits.h"
#include "bpmn/formula/method.h"
#include "bpmn/value/forms.h"
#include "bpmn/value/json.h"

/* What one visit to a node counts for, besides the bytes of the node. */
#define VISIT_BYTES 64

typedef struct {
    Fragment root;
    const char *at;
    const char *malformed_at;
    size_t work;
    bool is_plural;
} Query;

static bool is_stopped(const Query *query)
{
    return query->malformed_at != NULL || query->work > EXPRESSION_WORK_MAX;
}

static void require(Query *query, bool holds)
{
    if (!holds && query->malformed_at == NULL)
        query->malformed_at = query->at;
}

static bool accept(Query *query, const char *symbol)
{
    const char *at = query->at + strspn(query->at, " ");
    if (is_stopped(query) || strncmp(at, symbol, strlen(symbol)) != 0)
        return false;
    query->at = at + strlen(symbol);
    return true;
}

static GArray *nodes_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Fragment));
}

static void add_node(Query *query, GArray *nodes, Fragment node)
{
    query->work += VISIT_BYTES;
    if (node.size > 0)
        g_array_append_val(nodes, node);
}

static void add_children(Query *query, GArray *nodes, Fragment node)
{
    query->work += node.size;
    for (FragmentWalk walk = fragment_walk(node); !is_stopped(query) && fragment_next(&walk);)
        add_node(query, nodes, walk.value);
}

/* The node and all containers in it, in the document's order. */
static void add_descendants(Query *query, GArray *nodes, Fragment node)
{
    g_autoptr(GArray) pending = nodes_new();
    add_node(query, pending, node);
    while (pending->len > 0 && !is_stopped(query)) {
        node = g_array_index(pending, Fragment, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        if (node.text[0] != '[' && node.text[0] != '{')
            continue;
        add_node(query, nodes, node);
        g_autoptr(GArray) children = nodes_new();
        add_children(query, children, node);
        for (guint i = children->len; i-- > 0;)
            g_array_append_val(pending, g_array_index(children, Fragment, i));
    }
}

/* NULL if no quote comes next. */
static char *take_quoted(Query *query)
{
    if (!accept(query, "'") && !accept(query, "\""))
        return NULL;
    char quote = query->at[-1];
    GString *text = g_string_new(NULL);
    for (; *query->at != quote && *query->at != '\0'; query->at++) {
        query->at += *query->at == '\\' && query->at[1] != '\0';
        g_string_append_c(text, *query->at);
    }
    require(query, *query->at == quote);
    query->at += *query->at == quote;
    return g_string_free(text, FALSE);
}

static bool take_index(Query *query, int64_t count, int64_t *index)
{
    char *end;
    int64_t number = g_ascii_strtoll(query->at, &end, 10);
    if (end == query->at)
        return false;
    query->at = end;
    *index = number < 0 ? number + count : number;
    return true;
}

static GArray *follow(Query *query, Fragment start);

/* NULL for a path that leads nowhere. */
static Value *take_operand(Query *query, Fragment candidate)
{
    if (accept(query, "@") || accept(query, "$")) {
        g_autoptr(GArray) found = follow(query, query->at[-1] == '@' ? candidate : query->root);
        return found->len == 0 ? NULL : value_from_plain(g_array_index(found, Fragment, 0));
    }
    g_autofree char *quoted = take_quoted(query);
    if (quoted != NULL)
        return value_string(quoted);
    if (accept(query, "null"))
        return value_null();
    if (accept(query, "true"))
        return value_boolean(true);
    if (accept(query, "false"))
        return value_boolean(false);
    accept(query, "");
    Fragment digits = {query->at, strspn(query->at, G_CSET_DIGITS "+-.eE")};
    require(query, digits.size > 0);
    query->at += digits.size;
    return value_from_plain(digits);
}

static bool test_any(Query *query, Fragment candidate);

static bool test_one(Query *query, Fragment candidate)
{
    /* The outcomes for less, equal and greater. */
    static const struct {
        const char *symbol;
        bool holds[3];
    } relations[] = {{"==", {0, 1, 0}}, {"!=", {1, 0, 1}}, {"<=", {1, 1, 0}},
                     {">=", {0, 1, 1}}, {"<", {1, 0, 0}},  {">", {0, 0, 1}}};
    if (accept(query, "!"))
        return !test_one(query, candidate);
    if (accept(query, "(")) {
        bool holds = test_any(query, candidate);
        require(query, accept(query, ")"));
        return holds;
    }
    g_autoptr(Value) left = take_operand(query, candidate);
    for (size_t i = 0; i < G_N_ELEMENTS(relations); i++) {
        if (!accept(query, relations[i].symbol))
            continue;
        g_autoptr(Value) right = take_operand(query, candidate);
        bool has_both = left != NULL && right != NULL;
        int order;
        if (i < 2)
            return relations[i].holds[has_both && value_equal(left, right)];
        return has_both && value_compare(left, right, &order) && relations[i].holds[order + 1];
    }
    return left != NULL;
}

static bool test_any(Query *query, Fragment candidate)
{
    bool any = false;
    do {
        bool all = true;
        do
            all &= test_one(query, candidate);
        while (accept(query, "&&"));
        any |= all;
    } while (accept(query, "||"));
    return any;
}

static void select_by_test(Query *query, Fragment node, GArray *selected)
{
    g_autoptr(GArray) candidates = nodes_new();
    if (fragment_kind(node) == '[')
        add_children(query, candidates, node);
    else
        g_array_append_val(candidates, node);
    if (candidates->len == 0)
        g_array_append_vals(candidates, &(Fragment){0}, 1);
    const char *start = query->at;
    for (guint i = 0; i < candidates->len && !is_stopped(query); i++) {
        query->at = start;
        if (test_any(query, g_array_index(candidates, Fragment, i)))
            add_node(query, selected, g_array_index(candidates, Fragment, i));
        query->work += VISIT_BYTES * (size_t)(query->at - start) / 4;
    }
}

static void select_by_index(Query *query, Fragment node, GArray *selected)
{
    g_autoptr(GArray) elements = nodes_new();
    if (fragment_kind(node) == '[')
        add_children(query, elements, node);
    int64_t count = elements->len;
    do {
        int64_t begin = 0;
        bool has_begin = take_index(query, count, &begin);
        int64_t end = MIN(begin, count) + 1;
        if (accept(query, ":")) {
            query->is_plural = true;
            end = count;
            take_index(query, count, &end);
        } else {
            require(query, has_begin);
        }
        for (int64_t i = MAX(begin, 0); i < MIN(end, count); i++)
            add_node(query, selected, g_array_index(elements, Fragment, i));
    } while (accept(query, ",") && (query->is_plural = true));
}

static void select_member(Query *query, Fragment node, const char *name, GArray *selected)
{
    query->work += node.size;
    add_node(query, selected, json_text_member(node, name));
}

static void select_step(Query *query, Fragment node, GArray *selected)
{
    bool has_bracket = accept(query, "[");
    g_autofree char *name = has_bracket ? take_quoted(query) : NULL;
    if (name != NULL) {
        select_member(query, node, name, selected);
    } else if (accept(query, "*")) {
        add_children(query, selected, node);
        query->is_plural = true;
    } else if (has_bracket && accept(query, "?")) {
        select_by_test(query, node, selected);
        query->is_plural = true;
    } else if (has_bracket) {
        select_by_index(query, node, selected);
    } else {
        name = g_strndup(query->at, strcspn(query->at, ".[]()<>=!&| "));
        require(query, name[0] != '\0');
        query->at += strlen(name);
        select_member(query, node, name, selected);
    }
    if (has_bracket)
        require(query, accept(query, "]") || is_stopped(query));
}

static GArray *take_step(Query *query, const GArray *nodes)
{
    g_autoptr(GArray) descendants = NULL;
    if (accept(query, "..")) {
        query->is_plural = true;
        descendants = nodes_new();
        for (guint i = 0; i < nodes->len; i++)
            add_descendants(query, descendants, g_array_index(nodes, Fragment, i));
        nodes = descendants;
    } else {
        accept(query, ".");
    }
    GArray *selected = nodes_new();
    const char *start = query->at;
    for (guint i = 0; i < MAX(nodes->len, 1) && !is_stopped(query); i++) {
        query->at = start;
        select_step(query, nodes->len == 0 ? (Fragment){0} : g_array_index(nodes, Fragment, i), selected);
        query->work += (size_t)(query->at - start);
    }
    return selected;
}

static bool is_at_length(const Query *query)
{
    return g_str_equal(query->at, ".length()") || g_str_equal(query->at, ".size()");
}

static GArray *follow(Query *query, Fragment start)
{
    GArray *nodes = nodes_new();
    add_node(query, nodes, start);
    while ((*query->at == '.' || *query->at == '[') && !is_at_length(query) && !is_stopped(query)) {
        g_autoptr(GArray) earlier = nodes;
        nodes = take_step(query, earlier);
    }
    return nodes;
}

static Text *write_nodes(const Query *query, const GArray *nodes, GError **error)
{
    g_autoptr(GString) out = g_string_new(query->is_plural ? "[" : "");
    for (guint i = 0; i < nodes->len; i++) {
        Fragment node = g_array_index(nodes, Fragment, i);
        g_string_append(out, i > 0 ? "," : "");
        if (is_at_length(query)) {
            int64_t count = 0;
            for (FragmentWalk walk = fragment_walk(node); fragment_next(&walk);)
                count++;
            json_append_whole(out, count);
        } else {
            g_string_append_len(out, node.text, (gssize)node.size);
        }
        if (!check_result_size(out->len, error))
            return NULL;
    }
    g_string_append(out, query->is_plural ? "]" : "");
    return text_new(out->str, out->len);
}

Text *json_path_find(Fragment document, const char *path, size_t *work, GError **error)
{
    if (strlen(path) > JSON_PATH_BYTES_MAX) {
        fail(error, PAWL_ERROR_PROCESS, "the path is longer than %zu bytes", JSON_PATH_BYTES_MAX);
        return NULL;
    }
    g_autofree char *steps = path[0] == '$' ? g_strdup(path + 1) : g_strconcat(".", path, NULL);
    Query query = {.root = document, .at = steps};
    g_autoptr(GArray) nodes = follow(&query, document);
    for (guint i = 0; i < nodes->len; i++)
        query.work += g_array_index(nodes, Fragment, i).size;
    *work += query.work;
    require(&query, *query.at == '\0' || is_at_length(&query));
    if (query.work > EXPRESSION_WORK_MAX)
        fail(error, PAWL_ERROR_PROCESS, "the path '%s' takes too much work on this document", path);
    else if (query.malformed_at != NULL)
        fail(error, PAWL_ERROR_PROCESS, "the path '%s' is malformed or not supported from '%s'", path,
             query.malformed_at);
    else if (nodes->len == 0 && !query.is_plural)
        fail(error, PAWL_ERROR_PROCESS, "the path '%s' leads to nothing", path);
    else
        return write_nodes(&query, nodes, error);
    return NULL;
}
