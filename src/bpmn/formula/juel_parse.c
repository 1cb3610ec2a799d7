#include "base/error.h"
#include "base/limits.h"
#include "bpmn/formula/juel.h"
#include "bpmn/formula/method.h"
#include "bpmn/value/json.h"

/* After a failure, `problem` is set, and each function gives what it has so far without reading on. */
typedef struct {
    const char *source;
    const char *at;
    int depth;
    int open_choices;
    size_t nodes;
    char *problem;
} Parser;

typedef struct {
    const char *symbol;
    const char *word;
    int strength;
    JuelKind kind;
    Operation operation;
} Operator;

/* A symbol comes before those that begin it. */
static const Operator INFIXES[] = {
    {"||", "or", 1, JUEL_OR, 0},
    {"&&", "and", 2, JUEL_AND, 0},
    {"==", "eq", 3, JUEL_BINARY, OPERATION_EQUAL},
    {"!=", "ne", 3, JUEL_BINARY, OPERATION_UNEQUAL},
    {"<=", "le", 4, JUEL_BINARY, OPERATION_AT_MOST},
    {">=", "ge", 4, JUEL_BINARY, OPERATION_AT_LEAST},
    {"<", "lt", 4, JUEL_BINARY, OPERATION_LESS},
    {">", "gt", 4, JUEL_BINARY, OPERATION_GREATER},
    {"+", NULL, 5, JUEL_BINARY, OPERATION_ADD},
    {"-", NULL, 5, JUEL_BINARY, OPERATION_SUBTRACT},
    {"*", NULL, 6, JUEL_BINARY, OPERATION_MULTIPLY},
    {"/", "div", 6, JUEL_BINARY, OPERATION_DIVIDE},
    {"%", "mod", 6, JUEL_BINARY, OPERATION_REMAINDER},
};

static const Operator PREFIXES[] = {
    {"!", "not", 0, JUEL_UNARY, OPERATION_NOT},
    {"-", NULL, 0, JUEL_UNARY, OPERATION_NEGATE},
    {NULL, "empty", 0, JUEL_UNARY, OPERATION_EMPTY},
};

static const char *const HOST_NAMES[HOSTS] = {"execution", "task", "externalTask", "connector"};

G_GNUC_PRINTF(2, 3) static void complain(Parser *parser, const char *format, ...)
{
    if (parser->problem != NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    size_t position = 1;
    for (const char *at = parser->source; at < parser->at; at++)
        position += (*at & 0xc0) != 0x80;
    parser->problem = g_strdup_printf("at character %zu, %s", position, reason);
    parser->at = "";
}

static size_t name_length(const char *at)
{
    size_t length = 0;
    while (g_ascii_isalnum(at[length]) || at[length] == '_' || at[length] == '$' || (at[length] & 0x80))
        length++;
    return g_ascii_isdigit(*at) ? 0 : length;
}

static char peek(Parser *parser)
{
    while (g_ascii_isspace(*parser->at))
        parser->at++;
    return *parser->at;
}

static void complain_of_token(Parser *parser, const char *expected)
{
    if (peek(parser) == '\0')
        complain(parser, "the text ends where %s is expected", expected);
    else if (*parser->at == '=')
        complain(parser, "there is '=' where %s is expected. Compare with ==, and assign with execution.setVariable",
                 expected);
    else
        complain(parser, "there is '%.*s' where %s is expected", (int)MAX(name_length(parser->at), 1), parser->at,
                 expected);
}

static bool accept(Parser *parser, char symbol)
{
    bool is_there = peek(parser) == symbol;
    parser->at += is_there;
    return is_there;
}

static void expect(Parser *parser, char symbol)
{
    if (!accept(parser, symbol))
        complain_of_token(parser, (char[]){'\'', symbol, '\'', '\0'});
}

/* The length of the operator if it comes next, or else 0. */
static size_t match(Parser *parser, const Operator *candidate)
{
    peek(parser);
    if (candidate->symbol != NULL && strncmp(parser->at, candidate->symbol, strlen(candidate->symbol)) == 0)
        return strlen(candidate->symbol);
    size_t length = candidate->word == NULL ? 0 : strlen(candidate->word);
    return length > 0 && strncmp(parser->at, candidate->word, length) == 0 && name_length(parser->at) == length ? length
                                                                                                                : 0;
}

static const Operator *next_infix(Parser *parser)
{
    for (size_t i = 0; i < G_N_ELEMENTS(INFIXES); i++)
        if (match(parser, &INFIXES[i]) > 0)
            return &INFIXES[i];
    return NULL;
}

void juel_free(Juel *node)
{
    if (node == NULL)
        return;
    g_free(node->name);
    value_unref(node->value);
    g_ptr_array_unref(node->operands);
    g_free(node);
}

static void complain_of_depth(Parser *parser)
{
    complain(parser, "it is nested more than %d deep", EXPRESSION_DEPTH_MAX);
}

static Juel *add_operand(Parser *parser, Juel *node, Juel *operand)
{
    g_ptr_array_add(node->operands, operand);
    node->height = MAX(node->height, operand->height + 1);
    if (node->height > EXPRESSION_DEPTH_MAX)
        complain_of_depth(parser);
    return node;
}

static Juel *node_new(Parser *parser, JuelKind kind, Juel *first)
{
    if (++parser->nodes > EXPRESSION_PARTS_MAX)
        complain(parser, "it has more than %d parts", EXPRESSION_PARTS_MAX);
    Juel *node = g_new(Juel, 1);
    *node = (Juel){.kind = kind, .host = HOSTS, .operands = g_ptr_array_new_with_free_func((GDestroyNotify)juel_free)};
    return first == NULL ? node : add_operand(parser, node, first);
}

static Juel *constant(Parser *parser, Value *value)
{
    Juel *node = node_new(parser, JUEL_CONSTANT, NULL);
    node->value = value;
    return node;
}

static Juel *parse_choice(Parser *parser);

static Juel *parse_string(Parser *parser)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *start = parser->at;
    const char *at = start + 1;
    for (; *at != *start && *at != '\0'; at++) {
        if (*at == '\\' && at[1] != '\\' && at[1] != *start) {
            parser->at = at;
            complain(parser, "a backslash in a string must be followed by a backslash or by the string's quote");
            break;
        }
        at += *at == '\\';
        g_string_append_c(text, *at);
    }
    if (*at == *start)
        parser->at = at + 1;
    else
        complain(parser, "a string begins that does not end");
    return constant(parser, value_string(text->str));
}

static Juel *parse_number(Parser *parser)
{
    Fragment digits = {parser->at, strspn(parser->at, G_CSET_DIGITS)};
    char *end = (char *)digits.text + digits.size;
    double real = *end == '.' || *end == 'e' || *end == 'E' ? g_ascii_strtod(digits.text, &end) : 0;
    int64_t whole = 0;
    bool is_whole = end == digits.text + digits.size;
    if (is_whole && !parse_whole(digits, &whole))
        complain(parser, "a whole number does not fit in 64 bits");
    else
        parser->at = end;
    return constant(parser, is_whole ? value_whole(VALUE_LONG, whole) : value_double(real));
}

/* From after the opening bracket. */
static void parse_arguments(Parser *parser, Juel *call)
{
    if (accept(parser, ')'))
        return;
    do
        add_operand(parser, call, parse_choice(parser));
    while (accept(parser, ','));
    expect(parser, ')');
}

static char *take_name(Parser *parser)
{
    peek(parser);
    size_t length = name_length(parser->at);
    if (length == 0)
        complain_of_token(parser, "a name");
    parser->at += length;
    return g_strndup(parser->at - length, length);
}

/* Takes `name`, which began at `start`. */
static Juel *parse_function(Parser *parser, char *name, const char *start)
{
    Juel *call = node_new(parser, JUEL_FUNCTION, NULL);
    call->name = name;
    parse_arguments(parser, call);
    g_autoptr(GError) error = NULL;
    if (parser->problem == NULL && !function_check(name, call->operands->len, &error)) {
        parser->at = start;
        complain(parser, "%s", error->message);
    }
    return call;
}

static Juel *parse_name(Parser *parser)
{
    const char *start = parser->at;
    g_autofree char *name = take_name(parser);
    if (g_str_equal(name, "null"))
        return constant(parser, value_null());
    if (g_str_equal(name, "true") || g_str_equal(name, "false"))
        return constant(parser, value_boolean(name[0] == 't'));
    size_t local_length = *parser->at == ':' && parser->open_choices == 0 ? name_length(parser->at + 1) : 0;
    if (local_length > 0 && parser->at[1 + local_length] == '(') {
        parser->at += local_length + 2;
        return parse_function(parser, g_strndup(start, parser->at - start - 1), start);
    }
    if (accept(parser, '('))
        return parse_function(parser, g_steal_pointer(&name), start);
    Juel *node = node_new(parser, JUEL_NAME, NULL);
    for (Host host = 0; host < HOSTS; host++)
        if (g_str_equal(name, HOST_NAMES[host]))
            node->host = host;
    node->name = g_steal_pointer(&name);
    return node;
}

static Juel *parse_primary(Parser *parser)
{
    char first = peek(parser);
    if (first == '"' || first == '\'')
        return parse_string(parser);
    if (g_ascii_isdigit(first) || (first == '.' && g_ascii_isdigit(parser->at[1])))
        return parse_number(parser);
    if (name_length(parser->at) > 0 && next_infix(parser) == NULL)
        return parse_name(parser);
    if (!accept(parser, '(')) {
        complain_of_token(parser, "a value");
        return constant(parser, value_null());
    }
    Juel *inner = parse_choice(parser);
    expect(parser, ')');
    return inner;
}

static Juel *parse_access(Parser *parser)
{
    Juel *node = parse_primary(parser);
    while (peek(parser) == '.' || *parser->at == '[') {
        bool is_dot = *parser->at++ == '.';
        g_autofree char *name = is_dot ? take_name(parser) : NULL;
        node = node_new(parser, JUEL_PROPERTY, node);
        add_operand(parser, node, is_dot ? constant(parser, value_string(name)) : parse_choice(parser));
        if (!is_dot)
            expect(parser, ']');
        if (accept(parser, '(')) {
            node->kind = JUEL_METHOD;
            parse_arguments(parser, node);
        }
    }
    return node;
}

static Juel *parse_deeper(Parser *parser, Juel *(*parse)(Parser *))
{
    if (++parser->depth > EXPRESSION_DEPTH_MAX)
        complain_of_depth(parser);
    Juel *node = parse(parser);
    parser->depth--;
    return node;
}

static Juel *parse_unary(Parser *parser)
{
    for (size_t i = 0; i < G_N_ELEMENTS(PREFIXES); i++) {
        size_t length = match(parser, &PREFIXES[i]);
        if (length > 0) {
            parser->at += length;
            Juel *node = node_new(parser, JUEL_UNARY, parse_deeper(parser, parse_unary));
            node->operation = PREFIXES[i].operation;
            return node;
        }
    }
    return parse_access(parser);
}

/* Takes the operators that are stronger than `strength`. */
static Juel *parse_binary(Parser *parser, int strength)
{
    Juel *node = parse_unary(parser);
    for (const Operator *infix; (infix = next_infix(parser)) != NULL && infix->strength > strength;) {
        parser->at += match(parser, infix);
        node = node_new(parser, infix->kind, node);
        node->operation = infix->operation;
        add_operand(parser, node, parse_binary(parser, infix->strength));
    }
    return node;
}

static Juel *parse_question(Parser *parser)
{
    Juel *node = parse_binary(parser, 0);
    if (!accept(parser, '?'))
        return node;
    node = node_new(parser, JUEL_CHOICE, node);
    parser->open_choices++;
    add_operand(parser, node, parse_choice(parser));
    parser->open_choices--;
    expect(parser, ':');
    return add_operand(parser, node, parse_choice(parser));
}

static Juel *parse_choice(Parser *parser)
{
    return parse_deeper(parser, parse_question);
}

static bool is_opening(const char *at)
{
    return (at[0] == '$' || at[0] == '#') && at[1] == '{';
}

static Juel *parse_text(Parser *parser)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; *parser->at != '\0' && !is_opening(parser->at); parser->at++) {
        parser->at += *parser->at == '\\' && is_opening(parser->at + 1);
        g_string_append_c(text, *parser->at);
    }
    Juel *node = constant(parser, value_string(text->str));
    node->kind = JUEL_TEXT;
    return node;
}

static Juel *parse_piece(Parser *parser)
{
    if (!is_opening(parser->at))
        return parse_text(parser);
    parser->at += 2;
    Juel *node = parse_choice(parser);
    expect(parser, '}');
    return node;
}

Juel *juel_parse(const char *source, GError **error)
{
    Parser parser = {.source = source, .at = source};
    g_autoptr(Juel) root = parse_piece(&parser);
    if (*parser.at != '\0')
        root = node_new(&parser, JUEL_JOIN, root);
    while (*parser.at != '\0')
        add_operand(&parser, root, parse_piece(&parser));
    if (parser.problem == NULL)
        return g_steal_pointer(&root);
    g_autofree char *shown = excerpt(source);
    g_autofree char *problem = parser.problem;
    fail(error, PAWL_ERROR_BAD_MODEL, "Error parsing '%s': %s", shown, problem);
    return NULL;
}
