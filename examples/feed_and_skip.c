/* Feeds decoded audio to highlightd with its own timestamps, and then skips through the highlights.
 *
 *   cc feed_and_skip.c $(pkg-config --cflags --libs libzmq msgpack) -o feed_and_skip
 *   ffmpeg -v error -i match.ts -f s16le -ar 48000 -ac 2 - |
 *       ./feed_and_skip ipc:///run/highlightd/feed.sock ipc:///run/highlightd/requests.sock match-17 3600
 *
 * Reads 48 kHz stereo s16le, whose first sample has the time START_SECONDS, and prints the start of each
 * later highlight on that clock. The messages are in docs/feed.md.
 *
 * Standard input may be faster than the analysis, so this sender waits for acknowledgements. A live sender
 * omits `sequence`, sends with ZMQ_DONTWAIT and never waits.
 */
#include <stdlib.h>

#include "messages.h"

enum { RATE_HZ = 48000, CHANNEL_COUNT = 2, BLOCK_FRAMES = RATE_HZ / 10, TIMEOUT_MS = 60000 };
/* 1.9 MB, which is below the limit of the daemon's queue. */
enum { MAX_UNACKNOWLEDGED_BLOCKS = 100 };

static bool send_block(
    void *socket, const char *name, const void *data, size_t size, double timestamp_s, uint64_t sequence)
{
    Request request;
    msgpack_packer *packer = begin_request(&request, "audio", 7);
    pack_string(pack_string(packer, "name"), name);
    pack_string(pack_string(packer, "format"), "s16le");
    msgpack_pack_int(pack_string(packer, "rate"), RATE_HZ);
    msgpack_pack_int(pack_string(packer, "channels"), CHANNEL_COUNT);
    msgpack_pack_double(pack_string(packer, "timestamp"), timestamp_s);
    msgpack_pack_uint64(pack_string(packer, "sequence"), sequence);
    msgpack_pack_bin_with_body(pack_string(packer, "data"), data, size);
    return send_request(socket, &request);
}

/* Waits for a reply of `type`, and copies its `sequence`, if it has one. */
static bool wait_for_reply(void *socket, const char *type, uint64_t *sequence)
{
    for (;;) {
        Reply reply;
        bool is_received = receive_reply(socket, &reply);
        bool is_expected = is_string(get_field(reply.unpacked.data, "type"), type);
        if (is_expected && sequence)
            *sequence = get_field(reply.unpacked.data, "sequence").via.u64;
        free_reply(&reply);
        if (is_expected || !is_received)
            return is_received;
    }
}

static bool feed_standard_input(void *socket, const char *name, double start_s)
{
    static int16_t frames[BLOCK_FRAMES][CHANNEL_COUNT];
    uint64_t sequence = 0, acknowledged = 0;
    size_t frame_count;
    while ((frame_count = fread(frames, sizeof frames[0], BLOCK_FRAMES, stdin)) > 0) {
        double timestamp_s = start_s + (double)sequence * BLOCK_FRAMES / RATE_HZ;
        if (!send_block(socket, name, frames, frame_count * sizeof frames[0], timestamp_s, ++sequence))
            return false;
        while (sequence - acknowledged >= MAX_UNACKNOWLEDGED_BLOCKS)
            if (!wait_for_reply(socket, "ack", &acknowledged))
                return false;
    }
    Request request;
    pack_string(pack_string(begin_request(&request, "end", 1), "name"), name);
    return send_request(socket, &request) && wait_for_reply(socket, "ended", NULL);
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fprintf(stderr, "usage: %s FEED_ENDPOINT REQUEST_ENDPOINT NAME START_SECONDS < AUDIO\n", argv[0]);
        return 2;
    }
    void *context = zmq_ctx_new();
    void *feed_socket = connect_socket(context, argv[1], TIMEOUT_MS);
    void *request_socket = connect_socket(context, argv[2], TIMEOUT_MS);
    double position_s = atof(argv[4]);
    SkipOutcome outcome = SKIP_FAILED;
    if (feed_socket && request_socket && feed_standard_input(feed_socket, argv[3], position_s)) {
        char path[1024];
        snprintf(path, sizeof path, "feed:%s", argv[3]);
        while ((outcome = skip_to_next(request_socket, path, &position_s)) == SKIP_DONE)
            printf("%.2f\n", position_s);
    }
    zmq_close(feed_socket);
    zmq_close(request_socket);
    zmq_ctx_term(context);
    return outcome == SKIP_FAILED;
}
