#include "tools/redfish/https.h"

#include <openssl/pem.h>
#include <openssl/sha.h>
#include <string.h>
#include <strings.h>

#include "common/base64.h"
#include "common/debug.h"
#include "common/text.h"

enum { LARGEST_ANSWER = 1 << 20, LONGEST_HEADER = 4096 };

struct https_transfer {
    struct https_response *response;
    struct buffer body;
    size_t received;
};

static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    struct https_transfer *transfer = context;

    if ((transfer->received += size * count) > LARGEST_ANSWER)
        return 0;
    buffer_add(&transfer->body, bytes, size * count);
    return size * count;
}

/* A value may go into a later request, so it must be plain text. */
static void take_header(const char *line, size_t length, const char *name, char **value)
{
    if (length <= strlen(name) || length > LONGEST_HEADER ||
        strncasecmp(line, name, strlen(name)) != 0)
        return;
    free(*value);
    *value = text_trimmed(line + strlen(name), length - strlen(name));
    for (char *c = *value; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
}

static size_t on_header(char *line, size_t size, size_t count, void *context)
{
    struct https_transfer *transfer = context;
    struct https_response *response = transfer->response;
    char *retry_after = NULL;

    take_header(line, size * count, "Location:", &response->location);
    take_header(line, size * count, "X-Auth-Token:", &response->token);
    take_header(line, size * count, "ETag:", &response->etag);
    take_header(line, size * count, "Retry-After:", &retry_after);
    if (retry_after) {
        unsigned long seconds;
        /* The header holds either seconds or a date. */
        long wait = text_to_number(retry_after, 0, INT_MAX, &seconds)
                        ? (long)seconds
                        : (long)(curl_getdate(retry_after, NULL) - time(NULL));

        response->retry_after = wait > 0 ? wait : 1;
    }
    free(retry_after);
    return (transfer->received += size * count) > LARGEST_ANSWER ? 0 : size * count;
}

static char *digest_of_key(const char *certificate)
{
    BIO *text = BIO_new_mem_buf(certificate, -1);
    X509 *parsed = text ? PEM_read_bio_X509(text, NULL, NULL, NULL) : NULL;
    unsigned char *key = NULL, digest[SHA256_DIGEST_LENGTH];
    int length = parsed ? i2d_X509_PUBKEY(X509_get_X509_PUBKEY(parsed), &key) : 0;
    char *encoded = length > 0 && SHA256(key, (size_t)length, digest)
                        ? base64_encode(digest, sizeof(digest))
                        : NULL;
    char *pin = encoded ? xasprintf("sha256//%s", encoded) : NULL;

    free(encoded);
    OPENSSL_free(key);
    X509_free(parsed);
    BIO_free(text);
    return pin;
}

/* Returns the key that the BMC showed in the last handshake, or NULL. */
static char *shown_key(const struct https *https)
{
    struct curl_certinfo *chain = NULL;

    if (curl_easy_getinfo(https->curl, CURLINFO_CERTINFO, &chain) != CURLE_OK || !chain ||
        chain->num_of_certs < 1)
        return NULL;
    for (const struct curl_slist *field = chain->certinfo[0]; field; field = field->next)
        if (text_starts_with(field->data, "Cert:"))
            return digest_of_key(field->data + strlen("Cert:"));
    return NULL;
}

static void add_header(struct curl_slist **headers, const char *name, const char *value)
{
    char *line = value ? xasprintf("%s:%s%s", name, *value ? " " : "", value) : NULL;

    if (line && !(*headers = curl_slist_append(*headers, line)))
        out_of_memory();
    free(line);
}

static struct curl_slist *make_headers(const struct https *https,
                                       const struct https_request *request)
{
    struct curl_slist *headers = NULL;

    add_header(&headers, "Accept", "application/json");
    add_header(&headers, "OData-Version", "4.0");
    add_header(&headers, "Expect", "");
    add_header(&headers, "Content-Type", request->body ? "application/json" : NULL);
    add_header(&headers, "If-Match", request->if_match);
    add_header(&headers, "X-Auth-Token", https->token);
    return headers;
}

#define SET(option, value) (curl_easy_setopt(https->curl, option, value) == CURLE_OK)

static bool set_connection(const struct https *https)
{
    return SET(CURLOPT_NOSIGNAL, 1L) && SET(CURLOPT_PROXY, "") &&
           SET(CURLOPT_TIMEOUT, https->timeout) && SET(CURLOPT_USERAGENT, PACKAGE "/" VERSION) &&
           SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
           SET(CURLOPT_SSL_VERIFYPEER, 0L) && SET(CURLOPT_SSL_VERIFYHOST, 0L) &&
           SET(CURLOPT_CAINFO, NULL) && SET(CURLOPT_CERTINFO, 1L) &&
           SET(CURLOPT_PINNEDPUBLICKEY, https->public_key) &&
           (!https->username ||
            (SET(CURLOPT_USERNAME, https->username) && SET(CURLOPT_PASSWORD, https->password)));
}

/* libcurl silently repeats a request if a reused connection closes without an answer. A POST resets
 * a node or tries a password, so it always gets a new connection. */
static bool set_request(const struct https *https, const struct https_request *request,
                        const char *url, const struct buffer *body)
{
    return SET(CURLOPT_URL, url) && SET(CURLOPT_CUSTOMREQUEST, request->method) &&
           SET(CURLOPT_FRESH_CONNECT, (long)text_equal(request->method, "POST")) &&
           (!body->length || SET(CURLOPT_POSTFIELDS, body->data));
}

static CURLcode perform(const struct https *https, const struct https_request *request,
                        struct https_transfer *transfer)
{
    struct curl_slist *headers = make_headers(https, request);
    char *url = xasprintf("https://%s%s", https->endpoint, request->path);
    CURLcode code = CURLE_FAILED_INIT;
    struct buffer body = { 0 };

    if (request->body)
        json_append_to(&body, request->body);
    curl_easy_reset(https->curl);
    if (set_connection(https) && set_request(https, request, url, &body) &&
        SET(CURLOPT_HTTPHEADER, headers) && SET(CURLOPT_WRITEFUNCTION, on_body) &&
        SET(CURLOPT_WRITEDATA, transfer) && SET(CURLOPT_HEADERFUNCTION, on_header) &&
        SET(CURLOPT_HEADERDATA, transfer))
        code = curl_easy_perform(https->curl);
    curl_slist_free_all(headers);
    buffer_free(&body);
    free(url);
    return code;
}

static int refuse_key(const struct https *https, struct error *err)
{
    char *shown = shown_key(https);

    error_named(err, ERR_REFUSED, FAIL_BMC_KEY_CHANGED,
                "the BMC's certificate has changed%s%s, so the password was not sent",
                shown ? " to one with the key " : "", shown ? shown : "");
    free(shown);
    return -1;
}

static int explain(const struct https *https, CURLcode code, struct error *err)
{
    switch (code) {
    case CURLE_SSL_PINNEDPUBKEYNOTMATCH:
        return refuse_key(https, err);
    case CURLE_OPERATION_TIMEDOUT:
        return error_named(err, ERR_TIMEOUT, FAIL_BMC_NO_ANSWER,
                           "the BMC does not answer within %ld s", https->timeout);
    case CURLE_COULDNT_CONNECT:
        return error_named(err, ERR_TIMEOUT, FAIL_BMC_NO_ANSWER, "cannot connect to the BMC");
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_PARTIAL_FILE:
        return error_named(err, ERR_TIMEOUT, FAIL_BMC_NO_ANSWER, "the BMC broke the connection");
    case CURLE_WRITE_ERROR:
        return error_named(err, ERR_LIMIT, FAIL_BMC_PROTOCOL, "the BMC's answer is over 1 MiB");
    default:
        return error_named(err, ERR_PROTOCOL, FAIL_BMC_PROTOCOL, "HTTPS with the BMC fails: %s",
                           curl_easy_strerror(code));
    }
}

int https_send(struct https *https, const struct https_request *request,
               struct https_response *response, struct error *err)
{
    struct https_transfer transfer = { .response = response };
    long sent_bytes = 1;
    CURLcode code;

    https_response_free(response);
    code = perform(https, request, &transfer);
    response->was_sent =
        curl_easy_getinfo(https->curl, CURLINFO_REQUEST_SIZE, &sent_bytes) != CURLE_OK ||
        sent_bytes > 0;
    if (code == CURLE_OK)
        code = curl_easy_getinfo(https->curl, CURLINFO_RESPONSE_CODE, &response->status);
    if (code == CURLE_OK)
        response->body = json_loads(text_skip_bom(buffer_text(&transfer.body)), 0, NULL);
    buffer_free(&transfer.body);
    debug_log("%s %s: %ld", request->method, request->path, response->status);
    if (code != CURLE_OK)
        return explain(https, code, err);
    if (!https->public_key && !(https->public_key = shown_key(https)))
        return error_named(err, ERR_PROTOCOL, FAIL_BMC_PROTOCOL,
                           "the BMC's certificate cannot be read");
    return 0;
}

void https_response_free(struct https_response *response)
{
    json_decref(response->body);
    free(response->location);
    free(response->token);
    free(response->etag);
    *response = (struct https_response){ 0 };
}

int https_open(struct https *https, const char *endpoint, const char *public_key, long timeout,
               struct error *err)
{
    *https = (struct https){ .endpoint = endpoint,
                             .timeout = timeout,
                             .public_key = public_key ? xstrdup(public_key) : NULL };
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(https->curl = curl_easy_init()))
        return error_set(err, ERR_SYSTEM, "libcurl does not start");
    return 0;
}

void https_close(struct https *https)
{
    curl_easy_cleanup(https->curl);
    curl_global_cleanup();
    free(https->public_key);
    free(https->token);
}
