#include "store/http.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/limits.h"
#include "base/lock.h"
#include "store/libcurl.h"
#include "store/sigv4.h"

#define DEFAULT_STALL_MS 30000
#define DEFAULT_CONNECT_MS 5000
#define MOST_IDLE_SESSIONS 32
#define MOST_HEADER_BYTES (256 * KIB)
#define TRANSFER_BUFFER_BYTES (512L * 1024)

/* A handle and the connections that it keeps alive. One thread uses it at a time. */
struct session {
    CURLM *multi;
    CURL *easy;
    char server[256]; /* last used */
};

static pthread_mutex_t sessions_lock = PTHREAD_MUTEX_INITIALIZER;
static struct session *idle_sessions[MOST_IDLE_SESSIONS];
static size_t idle_count;

static void session_free(struct session *session)
{
    libcurl.curl_easy_cleanup(session->easy);
    libcurl.curl_multi_cleanup(session->multi);
    free(session);
}

/* The one that last spoke to this server, else the longest unused if all places are taken. */
static struct session *session_reuse(const char *server)
{
    HOLD(&sessions_lock);
    for (size_t i = idle_count; i--;) {
        struct session *session = idle_sessions[i];
        if (text_equal(session->server, server) || (i == 0 && idle_count == MOST_IDLE_SESSIONS)) {
            idle_count--;
            memmove(&idle_sessions[i], &idle_sessions[i + 1], (idle_count - i) * sizeof session);
            return session;
        }
    }
    return NULL;
}

static struct session *session_take(const char *server, struct error *err)
{
    struct session *session = session_reuse(server);
    if (!session) {
        session = NEW(struct session);
        session->multi = libcurl.curl_multi_init();
        session->easy = libcurl.curl_easy_init();
    }
    if (!session->multi || !session->easy) {
        session_free(session);
        error_fill(err, EIO, "libcurl could not start");
        return NULL;
    }
    snprintf(session->server, sizeof session->server, "%s", server);
    return session;
}

static bool session_keep(struct session *session)
{
    HOLD(&sessions_lock);
    if (idle_count == MOST_IDLE_SESSIONS)
        return false;
    idle_sessions[idle_count++] = session;
    return true;
}

static void session_give_back(struct session *session)
{
    libcurl.curl_easy_reset(session->easy);
    if (!session_keep(session))
        session_free(session);
}
DEFINE_AUTO(session_give_back)

struct transfer {
    const struct http_request *request;
    struct http_response *response;
    const char *server;
    int64_t body_limit;
    size_t sent, header_bytes;
    bool too_large, finished;
    struct curl_slist *headers;
    char detail[CURL_ERROR_SIZE];
};

static void transfer_free(struct transfer *transfer)
{
    libcurl.curl_slist_free_all(transfer->headers);
}

static size_t send_body(char *out, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    size_t bytes = MIN(size * count, transfer->request->body.size - transfer->sent);
    if (bytes)
        memcpy(out, transfer->request->body.data + transfer->sent, bytes);
    transfer->sent += bytes;
    return bytes;
}

static int rewind_body(void *context, curl_off_t offset, int origin)
{
    struct transfer *transfer = context;
    if (offset || origin != SEEK_SET)
        return CURL_SEEKFUNC_CANTSEEK;
    transfer->response->resent |= transfer->sent > 0;
    transfer->sent = 0;
    return CURL_SEEKFUNC_OK;
}

static size_t receive_header(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct slice line = slice_trim((struct slice){data, size * count});
    transfer->header_bytes += size * count;
    if (transfer->header_bytes > MOST_HEADER_BYTES)
        return 0;
    if (line.size && memchr(line.data, ':', line.size))
        strings_add_owned(&transfer->response->headers, mem_strndup(line.data, line.size));
    return size * count;
}

/* Spares a large body from being moved as it grows. The length is only the server's word. */
static void expect_body(struct transfer *transfer)
{
    const char *text = http_response_header(transfer->response, "Content-Length");
    int64_t length;
    if (text && slice_to_int64(slice_of(text), &length) && length > 0)
        buffer_reserve(&transfer->response->body, MIN(length, MIN(transfer->body_limit, 16 * MIB)));
}

static size_t receive_body(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct buffer *body = &transfer->response->body;
    if (!body->size)
        expect_body(transfer);
    transfer->too_large = (int64_t)(body->size + size * count) > transfer->body_limit;
    if (transfer->too_large)
        return 0;
    buffer_add(body, data, size * count);
    return size * count;
}

static int prepare_headers(struct transfer *transfer, const struct http_url *url, struct error *err)
{
    const struct http_request *request = transfer->request;
    SCOPED(strings_free) struct strings headers = {0};
    if (request->headers)
        strings_add_all(&headers, request->headers);
    if (request->sigv4)
        sigv4_sign(request, url, clock_now_ms(), &headers);
    strings_add(&headers, "Expect:"); /* waiting for "100 Continue" costs a round trip */
    for (size_t i = 0; i < headers.count; i++) {
        const char *header = headers.items[i];
        if (strpbrk(header, "\r\n"))
            return error_set(err, EINVAL, "the %.*s header for %s has a line break in it",
                             (int)strcspn(header, ":\r\n"), header, transfer->server);
        struct curl_slist *longer = libcurl.curl_slist_append(transfer->headers, header);
        if (!longer)
            return error_set(err, EIO, "libcurl is out of memory");
        transfer->headers = longer;
    }
    return 0;
}

static void set_method(CURL *easy, struct transfer *transfer)
{
    const struct http_request *request = transfer->request;
    libcurl.curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    if (text_equal(request->method, "HEAD"))
        libcurl.curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    if (!request->body.size && !text_equal(request->method, "PUT") &&
        !text_equal(request->method, "POST"))
        return;
    libcurl.curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
    libcurl.curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->body.size);
    libcurl.curl_easy_setopt(easy, CURLOPT_READFUNCTION, send_body);
    libcurl.curl_easy_setopt(easy, CURLOPT_READDATA, transfer);
    libcurl.curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, rewind_body);
    libcurl.curl_easy_setopt(easy, CURLOPT_SEEKDATA, transfer);
}

static void set_options(CURL *easy, struct transfer *transfer)
{
    const struct http_request *request = transfer->request;
    libcurl.curl_easy_setopt(easy, CURLOPT_URL, request->url);
    libcurl.curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    libcurl.curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    libcurl.curl_easy_setopt(easy, CURLOPT_USERAGENT, "bergfs/" PACKAGE_VERSION);
    libcurl.curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
    libcurl.curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    libcurl.curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    libcurl.curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, TRANSFER_BUFFER_BYTES);
    libcurl.curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    libcurl.curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    libcurl.curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, receive_header);
    libcurl.curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    libcurl.curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive_body);
    libcurl.curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    if (request->ca_file) {
        libcurl.curl_easy_setopt(easy, CURLOPT_CAINFO, request->ca_file);
        libcurl.curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    if (request->direct || request->proxy)
        libcurl.curl_easy_setopt(easy, CURLOPT_PROXY, request->direct ? "" : request->proxy);
    set_method(easy, transfer);
}

static int explain(struct transfer *transfer, CURLcode code, struct error *err)
{
    const char *detail = *transfer->detail ? transfer->detail : libcurl.curl_easy_strerror(code);
    bool untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    transfer->response->hopeless = transfer->too_large || untrusted ||
                                   code == CURLE_URL_MALFORMAT ||
                                   code == CURLE_UNSUPPORTED_PROTOCOL;
    if (transfer->too_large)
        return error_set(err, EFBIG,
                         "the reply of %s is larger than the limit of %" PRId64 " bytes",
                         transfer->server, transfer->body_limit);
    if (untrusted)
        return error_set(err, EIO, "the TLS certificate of %s cannot be verified: %s",
                         transfer->server, detail);
    if (code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST)
        return error_set(err, EIO, "cannot connect to the URL %s: %s", transfer->server, detail);
    return error_set(err, EIO, "no whole reply from %s: %s", transfer->server, detail);
}

static bool has_sent(const struct session *session, const struct transfer *transfer)
{
    long request_bytes = 0;
    libcurl.curl_easy_getinfo(session->easy, CURLINFO_REQUEST_SIZE, &request_bytes);
    return request_bytes || transfer->sent || transfer->response->resent;
}

/* libcurl's own time-out for connecting is not used, as it goes on to wait for the resolver. */
static int check_silence(const struct session *session, struct transfer *transfer,
                         int64_t silent_ms, struct error *err)
{
    const struct http_request *request = transfer->request;
    int64_t stall_ms = request->stall_ms ? request->stall_ms : DEFAULT_STALL_MS;
    int64_t connect_ms = request->connect_ms ? request->connect_ms : DEFAULT_CONNECT_MS;
    bool connected = has_sent(session, transfer);
    transfer->response->timed_out = silent_ms > (connected ? stall_ms : MIN(connect_ms, stall_ms));
    if (!transfer->response->timed_out)
        return 0;
    if (connected)
        return error_set(err, EIO, "%s did not answer for %g s", transfer->server,
                         (double)stall_ms / 1000);
    return error_set(err, EIO, "cannot connect to the URL %s within %g s", transfer->server,
                     (double)MIN(connect_ms, stall_ms) / 1000);
}

static void *dispose_of_session(void *context)
{
    struct session *session = context;
    libcurl.curl_multi_remove_handle(session->multi, session->easy);
    session_free(session);
    return NULL;
}

/* Ending a request may wait for a resolver that hangs, so a thread of its own does that. */
static bool abandon(struct session *session)
{
    libcurl.curl_easy_setopt(session->easy, CURLOPT_ERRORBUFFER, NULL);
    libcurl.curl_easy_setopt(session->easy, CURLOPT_HTTPHEADER, NULL);
    return thread_start(NULL, dispose_of_session, session);
}

static int run(struct session *session, struct transfer *transfer, struct error *err)
{
    int64_t moved_at = clock_monotonic_ms();
    size_t moved = 0;
    for (int running = 1, left;;) {
        CURLMcode code = libcurl.curl_multi_perform(session->multi, &running);
        const CURLMsg *done = libcurl.curl_multi_info_read(session->multi, &left);
        transfer->finished = done != NULL;
        if (done)
            return done->data.result ? explain(transfer, done->data.result, err) : 0;
        size_t total = transfer->sent + transfer->header_bytes + transfer->response->body.size;
        if (total != moved) {
            moved = total;
            moved_at = clock_monotonic_ms();
        } else if (check_silence(session, transfer, clock_monotonic_ms() - moved_at, err) < 0) {
            return -1;
        }
        if (!code)
            code = libcurl.curl_multi_poll(session->multi, NULL, 0, CANCEL_POLL_MS, NULL);
        if (code)
            return error_set(err, EIO, "libcurl: %s", libcurl.curl_multi_strerror(code));
        if (cancel_check(err) < 0)
            return -1;
    }
}

int http_send(const struct http_request *request, struct http_response *response, struct error *err)
{
    struct http_url url;
    response->hopeless = true;
    if (!http_url_split(request->url, &url))
        return error_set(err, EINVAL, "a URL must start with http:// or https:// and a host");
    if (libcurl_load(err) < 0)
        return -1;
    AUTO(free)
    char *server = mem_printf("%.*s://%.*s", SLICE_ARGS(url.scheme), SLICE_ARGS(url.host));
    SCOPED(transfer_free)
    struct transfer transfer = {
        .request = request,
        .response = response,
        .server = server,
        .body_limit = request->body_limit ? request->body_limit : LIMIT_METADATA_BYTES,
    };
    if (cancel_check(err) < 0 || prepare_headers(&transfer, &url, err) < 0)
        return -1;
    AUTO(session_give_back) struct session *session = session_take(server, err);
    if (!session)
        return -1;
    set_options(session->easy, &transfer);
    if (libcurl.curl_multi_add_handle(session->multi, session->easy))
        return error_set(err, EIO, "libcurl could not start a request");

    response->hopeless = false;
    int result = run(session, &transfer, err);
    libcurl.curl_easy_getinfo(session->easy, CURLINFO_RESPONSE_CODE, &response->status);
    response->maybe_sent = has_sent(session, &transfer);
    if (!transfer.finished && !response->maybe_sent && abandon(session))
        session = NULL;
    else
        libcurl.curl_multi_remove_handle(session->multi, session->easy);
    return result;
}

void http_response_free(struct http_response *response)
{
    strings_free(&response->headers);
    buffer_free(&response->body);
    *response = (struct http_response){0};
}

const char *http_header(const struct strings *headers, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = headers->count; i--;) {
        const char *header = headers->items[i];
        if (strncasecmp(header, name, length) == 0 && header[length] == ':')
            return header + length + 1 + strspn(header + length + 1, " \t");
    }
    return NULL;
}

const char *http_response_header(const struct http_response *response, const char *name)
{
    return http_header(&response->headers, name);
}

void http_escape(struct buffer *out, const char *text, bool keep_slashes)
{
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if ((byte < 128 && isalnum(byte)) || strchr("-._~", byte) || (keep_slashes && byte == '/'))
            buffer_add_char(out, *text);
        else
            buffer_printf(out, "%%%02X", byte);
    }
}

bool http_url_split(const char *url, struct http_url *out)
{
    if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return false;
    *out = (struct http_url){.scheme = {url, strcspn(url, ":")}};
    const char *host = url + out->scheme.size + strlen("://");
    const char *path = host + strcspn(host, "/?#");
    const char *user_end = memrchr(host, '@', (size_t)(path - host));
    out->has_user = user_end != NULL;
    if (user_end)
        host = user_end + 1;
    out->host = (struct slice){host, (size_t)(path - host)};
    out->path = (struct slice){path, strcspn(path, "?#")};
    const char *query = path + out->path.size;
    if (*query == '?')
        out->query = (struct slice){query + 1, strcspn(query + 1, "#")};
    return out->host.size > 0;
}
