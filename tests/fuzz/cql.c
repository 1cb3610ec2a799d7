/* What a Cassandra node answers. The input is its frames, from the greeting on, and the real client runs on them.
 * The linker puts sockets in memory in place of the client's own, so it connects to no address that an answer names. */
#include "target.h"

#include "store/cql/internal.h"

#define IN_PLACE_OF(name) __asm__("__wrap_" #name)
#define HEADER_BYTES 9

enum {
    ONE_TABLE = 1,
    MORE_PAGES = 2,
    TYPE_BLOB = 3,
    TYPE_SET = 0x22,
    ERROR_UNAVAILABLE = 0x1000,
    ERROR_UNPREPARED = 0x2500,
};

struct CqlSocket {
    GString *output;
};

/* What has yet to be answered, on whichever socket reads next. */
static Wire answers;

CqlSocket *memory_open(const char *address, uint16_t port, void *trust, char *const *names, GError **error)
    IN_PLACE_OF(cql_socket_open);
void memory_close(CqlSocket *socket) IN_PLACE_OF(cql_socket_close);
GString *memory_output(CqlSocket *socket) IN_PLACE_OF(cql_socket_output);
bool memory_flush(CqlSocket *socket, GError **error) IN_PLACE_OF(cql_socket_flush);
struct pollfd memory_interest(const CqlSocket *socket) IN_PLACE_OF(cql_socket_interest);
bool memory_receive(CqlSocket *socket, GString *input, GError **error) IN_PLACE_OF(cql_socket_receive);
int poll_at_once(struct pollfd *interests, nfds_t count, int patience) IN_PLACE_OF(poll);

CqlSocket *memory_open(G_GNUC_UNUSED const char *address, G_GNUC_UNUSED uint16_t port, G_GNUC_UNUSED void *trust,
                       G_GNUC_UNUSED char *const *names, GError **error)
{
    if (answers.left == 0) {
        fail(error, PAWL_ERROR_STORAGE, "it is gone");
        return NULL;
    }
    return g_memdup2(&(CqlSocket){g_string_new(NULL)}, sizeof(CqlSocket));
}

void memory_close(CqlSocket *socket)
{
    g_string_free(socket->output, TRUE);
    g_free(socket);
}

GString *memory_output(CqlSocket *socket)
{
    return socket->output;
}

bool memory_flush(CqlSocket *socket, G_GNUC_UNUSED GError **error)
{
    g_string_truncate(socket->output, 0);
    return true;
}

struct pollfd memory_interest(G_GNUC_UNUSED const CqlSocket *socket)
{
    return (struct pollfd){.fd = -1, .revents = POLLIN};
}

/* It leaves each socket readable. */
int poll_at_once(G_GNUC_UNUSED struct pollfd *interests, nfds_t count, G_GNUC_UNUSED int patience)
{
    return (int)count;
}

/* One frame at a time, so that the client can ask between them. */
bool memory_receive(G_GNUC_UNUSED CqlSocket *socket, GString *input, GError **error)
{
    if (answers.left == 0)
        return fail(error, PAWL_ERROR_STORAGE, "it is gone");
    Wire header = answers;
    wire_take(&header, HEADER_BYTES - WIRE_INT);
    size_t size = HEADER_BYTES + (size_t)(uint32_t)wire_signed(&header, WIRE_INT);
    CqlCell frame = wire_take(&answers, MIN(size, answers.left));
    g_string_append_len(input, frame.data, (gssize)frame.size);
    return true;
}

static void read_page(CqlClient *client, CqlRequest *request)
{
    g_assert((request->outcome == CQL_DONE) == (request->error == NULL));
    g_assert(request->error == NULL || (request->rows == 0 && g_utf8_validate(request->error->message, -1, NULL)));
    for (size_t row = 0; row < request->rows; row++) {
        CqlCell cell = cql_cell(request, row, cql_column(request, "a"));
        text_unref(text_new(cell.data, cell.size));
        cql_integer(request, row, 1);
    }
    cql_applied(request);
    if (request->more)
        cql_submit_next_page(client, request);
}

static void run_answers(Text *input)
{
    answers = wire_over((CqlCell){input->data, input->size});
    GError *error = NULL;
    g_autoptr(CqlClient) client = cql_connect("cassandra://user:password@127.0.0.1/pawl", &error);
    if (!check_outcome(client != NULL, &error))
        return;
    for (int round = 0; round < 2; round++) {
        g_autoptr(CqlRequest) request = cql_request("SELECT a, b FROM t WHERE a = ? AND b = ?");
        cql_bind_text(request, "key");
        cql_bind_bigint(request, round);
        request->idempotent = round == 0;
        request->finished = read_page;
        check_outcome(cql_run(client, request, &error), &error);
    }
}

static void put_answer(GString *out, int stream, CqlOpcode opcode, GString *body)
{
    size_t start = cql_frame_begin(out, stream, opcode);
    out->str[start - HEADER_BYTES] = (char)0x84;
    g_string_append_len(out, body->str, (gssize)body->len);
    cql_frame_end(out, start);
    g_string_truncate(body, 0);
}

/* A row of a system table: a data centre, a set of tokens, a name or an address, and a port. */
static GString *put_row(GString *body, bool has_more)
{
    static const CqlCell CELLS[] = {{"dc", 2}, {"\0\0\0\1\0\0\0\002-5", 10}, {"\177\0\0\1", 4}, {"\0\0\043\122", 4}};
    wire_put(body, RESULT_ROWS, WIRE_INT);
    wire_put(body, ONE_TABLE | (has_more ? MORE_PAGES : 0), WIRE_INT);
    wire_put(body, G_N_ELEMENTS(CELLS), WIRE_INT);
    if (has_more)
        wire_put_sized(body, WIRE_INT, "page", 4);
    wire_put_string(body, "pawl");
    wire_put_string(body, "t");
    for (size_t i = 0; i < G_N_ELEMENTS(CELLS); i++) {
        wire_put_string(body, i == 0 ? "a" : "[applied]");
        if (i == 1)
            wire_put(body, TYPE_SET, WIRE_SHORT);
        wire_put(body, TYPE_BLOB, WIRE_SHORT);
    }
    wire_put(body, 1, WIRE_INT);
    for (size_t i = 0; i < G_N_ELEMENTS(CELLS); i++)
        wire_put_sized(body, WIRE_INT, CELLS[i].data, CELLS[i].size);
    return body;
}

static GString *put_prepared(GString *body)
{
    wire_put(body, RESULT_PREPARED, WIRE_INT);
    wire_put_string(body, "id");
    wire_put(body, 2, WIRE_LONG);
    wire_put(body, 2, WIRE_INT);
    wire_put(body, 1, WIRE_INT);
    return body;
}

static GString *put_error(GString *body, int code)
{
    wire_put(body, code, WIRE_INT);
    wire_put_string(body, "no");
    wire_put(body, LEVEL_SERIAL, WIRE_SHORT);
    return body;
}

static void sow(SeedTaker take)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) body = g_string_new(NULL);
    put_answer(out, 0, OPCODE_AUTHENTICATE, body);
    put_answer(out, 0, OPCODE_AUTH_SUCCESS, body);
    put_answer(out, 0, OPCODE_READY, body);
    put_answer(out, 1, OPCODE_RESULT, put_row(body, false));
    put_answer(out, 2, OPCODE_RESULT, put_row(body, false));
    take('a', out->str, out->len);
    put_answer(out, 0, OPCODE_SUPPORTED, body);
    put_answer(out, 3, OPCODE_RESULT, put_prepared(body));
    put_answer(out, 4, OPCODE_ERROR, put_error(body, ERROR_UNPREPARED));
    put_answer(out, 5, OPCODE_RESULT, put_prepared(body));
    put_answer(out, 6, OPCODE_RESULT, put_row(body, true));
    put_answer(out, 7, OPCODE_RESULT, put_row(body, false));
    take('a', out->str, out->len);
    put_answer(out, -1, OPCODE_EVENT, body);
    put_answer(out, 8, OPCODE_ERROR, put_error(body, ERROR_UNAVAILABLE));
    take('a', out->str, out->len);
}

const FuzzTarget cql_target = {"cql", (const Parser[]){{'a', run_answers}, {0}}, sow};
