/* What the examples share: msgpack maps over ZeroMQ, and the `next` request of docs/protocol.md. */
#pragma once

#include <msgpack.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <zmq.h>

typedef struct {
    msgpack_sbuffer buffer;
    msgpack_packer packer;
} Request;

/* The strings in `unpacked.data` point into `frame`. */
typedef struct {
    zmq_msg_t frame;
    msgpack_unpacked unpacked;
} Reply;

static inline void *connect_socket(void *context, const char *endpoint, int timeout_ms)
{
    void *socket = zmq_socket(context, ZMQ_DEALER);
    int linger_ms = 0;
    zmq_setsockopt(socket, ZMQ_RCVTIMEO, &timeout_ms, sizeof timeout_ms);
    zmq_setsockopt(socket, ZMQ_SNDTIMEO, &timeout_ms, sizeof timeout_ms);
    zmq_setsockopt(socket, ZMQ_LINGER, &linger_ms, sizeof linger_ms);
    if (zmq_connect(socket, endpoint) == 0)
        return socket;
    fprintf(stderr, "cannot connect to %s: %s\n", endpoint, zmq_strerror(zmq_errno()));
    zmq_close(socket);
    return NULL;
}

/* Packs `text`, and returns the packer for the value if `text` is a key. */
static inline msgpack_packer *pack_string(msgpack_packer *packer, const char *text)
{
    msgpack_pack_str_with_body(packer, text, strlen(text));
    return packer;
}

/* Starts a map of `v`, `op` and `field_count` further fields, which the caller packs. */
static inline msgpack_packer *begin_request(Request *request, const char *op, size_t field_count)
{
    msgpack_packer *packer = &request->packer;
    msgpack_sbuffer_init(&request->buffer);
    msgpack_packer_init(packer, &request->buffer, msgpack_sbuffer_write);
    msgpack_pack_map(packer, 2 + field_count);
    msgpack_pack_int(pack_string(packer, "v"), 1);
    return pack_string(pack_string(packer, "op"), op);
}

/* Sends and frees `request`. */
static inline bool send_request(void *socket, Request *request)
{
    bool is_sent = zmq_send(socket, request->buffer.data, request->buffer.size, 0) >= 0;
    if (!is_sent)
        fprintf(stderr, "cannot send to the daemon: %s\n", zmq_strerror(zmq_errno()));
    msgpack_sbuffer_destroy(&request->buffer);
    return is_sent;
}

static inline bool is_string(msgpack_object object, const char *text)
{
    return object.type == MSGPACK_OBJECT_STR && object.via.str.size == strlen(text)
        && memcmp(object.via.str.ptr, text, object.via.str.size) == 0;
}

/* Returns the value of `key` in `map`, or nil if it is absent. */
static inline msgpack_object get_field(msgpack_object map, const char *key)
{
    for (uint32_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++)
        if (is_string(map.via.map.ptr[i].key, key))
            return map.via.map.ptr[i].val;
    return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
}

static inline void print_string(msgpack_object object)
{
    if (object.type == MSGPACK_OBJECT_STR)
        fprintf(stderr, "%.*s\n", (int)object.via.str.size, object.via.str.ptr);
}

/* Returns false, and prints the reason, on a timeout or an error reply. Call `free_reply` in either case. */
static inline bool receive_reply(void *socket, Reply *reply)
{
    zmq_msg_init(&reply->frame);
    msgpack_unpacked_init(&reply->unpacked);
    if (zmq_msg_recv(&reply->frame, socket, 0) < 0
        || msgpack_unpack_next(&reply->unpacked, zmq_msg_data(&reply->frame), zmq_msg_size(&reply->frame), NULL) <= 0) {
        fputs("no reply from the daemon\n", stderr);
        return false;
    }
    if (get_field(reply->unpacked.data, "error").type == MSGPACK_OBJECT_NIL)
        return true;
    print_string(get_field(reply->unpacked.data, "message"));
    return false;
}

static inline void free_reply(Reply *reply)
{
    msgpack_unpacked_destroy(&reply->unpacked);
    zmq_msg_close(&reply->frame);
}

typedef enum { SKIP_FAILED, SKIP_NO_TARGET, SKIP_DONE } SkipOutcome;

/* Moves `*position_s` to the start of the next highlight. If there is none, prints the daemon's reason. */
static inline SkipOutcome skip_to_next(void *socket, const char *path, double *position_s)
{
    Request request;
    msgpack_packer *packer = begin_request(&request, "next", 2);
    msgpack_pack_bin_with_body(pack_string(packer, "path"), path, strlen(path));
    msgpack_pack_double(pack_string(packer, "position"), *position_s);
    if (!send_request(socket, &request))
        return SKIP_FAILED;

    Reply reply;
    SkipOutcome outcome = SKIP_FAILED;
    if (receive_reply(socket, &reply)) {
        msgpack_object result = get_field(reply.unpacked.data, "result");
        msgpack_object start = get_field(get_field(result, "marker"), "start");
        outcome = start.type == MSGPACK_OBJECT_NIL ? SKIP_NO_TARGET : SKIP_DONE;
        if (outcome == SKIP_DONE)
            *position_s = start.via.f64;
        else
            print_string(get_field(result, "notice"));
    }
    free_reply(&reply);
    return outcome;
}
