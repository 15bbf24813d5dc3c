#include "catalog/hive/client.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/metrics.h"
#include "catalog/socket_wait.h"
#include "store/libcurl.h"

#define ATTEMPTS 3
#define MOST_IDLE 4

/* libcurl only makes the connection: its look-up of the name can be left. */
struct hive_connection {
    CURL *curl;
    curl_socket_t fd;
    int64_t deadline_ms;
    struct slice unread;
    char received[16384];
};

static void connection_free(struct hive_connection *connection)
{
    libcurl.curl_easy_cleanup(connection->curl);
    free(connection);
}
DEFINE_AUTO(connection_free)

void hive_client_free(struct hive_client *client)
{
    for (size_t i = 0; i < client->idle.count; i++)
        connection_free(client->idle.items[i]);
    free(client->idle.items);
    strings_free(&client->servers);
    free(client->user);
    free(client->group);
}

struct wire_value *hive_call_begin(struct hive_call *call)
{
    return call->arguments = wire_add(&call->arena, NULL, 0, WIRE_STRUCT);
}

void hive_call_free(struct hive_call *call)
{
    arena_free(&call->arena);
}

static int wait_for(struct hive_connection *connection, CURLcode code, short events,
                    struct error *err)
{
    if (code != CURLE_AGAIN)
        return error_set(
            err, EIO, "it closed the connection; one that needs Kerberos or TLS cannot be mounted");
    if (socket_wait(connection->fd, events, connection->deadline_ms, err) == 0)
        return 0;
    err->code = err->code == EINTR ? EINTR : EIO;
    return -1;
}

static int send_all(struct hive_connection *connection, struct slice bytes, struct error *err)
{
    for (size_t sent = 0; bytes.size; bytes = slice_after(bytes, sent)) {
        CURLcode code = libcurl.curl_easy_send(connection->curl, bytes.data, bytes.size, &sent);
        if (code != CURLE_OK && wait_for(connection, code, POLLOUT, err) < 0)
            return -1;
    }
    return 0;
}

static int receive(void *context, void *out, size_t size, struct error *err)
{
    struct hive_connection *connection = context;
    struct slice *unread = &connection->unread;
    for (char *at = out; size;) {
        if (!unread->size) {
            unread->data = connection->received;
            CURLcode code = libcurl.curl_easy_recv(connection->curl, connection->received,
                                                   sizeof connection->received, &unread->size);
            if (!unread->size && wait_for(connection, code, POLLIN, err) < 0)
                return -1;
        }
        size_t part = MIN(size, unread->size);
        at = mempcpy(at, unread->data, part);
        *unread = slice_after(*unread, part);
        size -= part;
    }
    return 0;
}

static struct wire_value *exchange(struct hive_connection *connection, struct hive_call *call,
                                   struct error *err)
{
    SCOPED(buffer_free) struct buffer request = {0};
    wire_write_call(&request, call->method, call->arguments);
    AUTO(free)
    char *series = mem_printf("bergfs_catalog_requests_total{kind=\"%s\"}", call->method);
    metrics_add(series, 1);
    connection->deadline_ms = clock_monotonic_ms() + ANSWER_PATIENCE_MS;
    if (send_all(connection, buffer_slice(&request), err) < 0)
        return NULL;
    call->unanswered = true;
    return wire_read_reply(receive, connection, call->method, &call->arena, err);
}

static int stop_if_cancelled(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)context, (void)a, (void)b, (void)c, (void)d;
    return cancel_requested();
}

static struct hive_connection *connect_to(const char *server, struct error *err)
{
    if (libcurl_load(err) < 0)
        return NULL;
    AUTO(connection_free) struct hive_connection *connection = NEW(struct hive_connection);
    AUTO(free) char *url = mem_printf("http://%s", server);
    CURL *curl = connection->curl = libcurl.curl_easy_init();
    libcurl.curl_easy_setopt(curl, CURLOPT_URL, url);
    libcurl.curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    libcurl.curl_easy_setopt(curl, CURLOPT_PROXY, "");
    libcurl.curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    libcurl.curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    libcurl.curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_PATIENCE_MS);
    libcurl.curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    libcurl.curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, stop_if_cancelled);
    CURLcode code = libcurl.curl_easy_perform(curl);
    if (code == CURLE_OK)
        code = libcurl.curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &connection->fd);
    if (code == CURLE_OK)
        return TAKE(connection);
    if (cancel_check(err) == 0)
        error_fill(err, EIO, "cannot reach %s: %s", server, libcurl.curl_easy_strerror(code));
    return NULL;
}

static int introduce(const struct hive_client *client, struct hive_connection *connection,
                     struct error *err)
{
    SCOPED(hive_call_free) struct hive_call call = {.method = "set_ugi"};
    wire_add_text(&call.arena, hive_call_begin(&call), 1, client->user);
    struct wire_value *groups = wire_add_list(&call.arena, call.arguments, 2, WIRE_STRING);
    if (client->group)
        wire_add_text(&call.arena, groups, 0, client->group);
    return exchange(connection, &call, err) ? 0 : -1;
}

/* One that has something to read while it lies idle has been closed. */
static struct hive_connection *take_idle(struct hive_client *client)
{
    HOLD(&client->lock);
    while (client->idle.count) {
        struct hive_connection *connection = client->idle.items[--client->idle.count];
        if (poll(&(struct pollfd){.fd = connection->fd, .events = POLLIN}, 1, 0) == 0)
            return connection;
        connection_free(connection);
    }
    return NULL;
}

static struct hive_connection *take_connection(struct hive_client *client, struct error *err)
{
    AUTO(connection_free) struct hive_connection *connection = take_idle(client);
    if (connection)
        return TAKE(connection);
    for (size_t i = 0; !connection && i < client->servers.count; i++)
        connection = connect_to(client->servers.items[i], err);
    return !connection || (client->user && introduce(client, connection, err) < 0)
               ? NULL
               : TAKE(connection);
}

static struct wire_value *run_once(struct hive_client *client, struct hive_call *call,
                                   struct error *err)
{
    AUTO(connection_free) struct hive_connection *connection = take_connection(client, err);
    struct wire_value *reply = connection ? exchange(connection, call, err) : NULL;
    HOLD(&client->lock);
    if (reply && client->idle.count < MOST_IDLE)
        VECTOR_PUSH(&client->idle, TAKE(connection));
    return reply;
}

int hive_call_run(struct hive_client *client, struct hive_call *call, struct error *err)
{
    const struct wire_value *reply;
    for (int attempt = 1; !(reply = run_once(client, call, err)); attempt++)
        if (attempt == ATTEMPTS || err->code == EINTR || (call->changes && call->unanswered) ||
            cancel_backoff(attempt, 50, 500, err) < 0)
            return error_wrap(err, "the Hive Metastore did not answer %s", call->method);
    const struct wire_value *outcome = reply->first;
    call->unanswered = false;
    call->result = wire_field(reply, 0);
    if (!outcome || call->result)
        return 0;
    int code = outcome->id > 0 && outcome->id < HIVE_EXCEPTIONS ? call->codes[outcome->id] : 0;
    const char *words = wire_text(wire_field(outcome, 1));
    words = words ? words : "it gave no reason";
    return error_set(err, code ? code : EIO, "the Hive Metastore refused %s: %.*s", call->method,
                     (int)MIN(strcspn(words, "\r\n"), 500), words);
}
