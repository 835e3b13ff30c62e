/* Requests the start of the next highlight from highlightd, as a player would on a key press.
 *
 *   cc next_highlight.c $(pkg-config --cflags --libs libzmq msgpack) -o next_highlight
 *   ./next_highlight ipc:///run/highlightd/requests.sock /srv/recordings/match.ts 754.2
 *
 * Prints the position in seconds; or "none", with the reason on standard error.
 */
#include <stdlib.h>

#include "messages.h"

static const int TIMEOUT_MS = 5000;

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: %s ENDPOINT RECORDING SECONDS\n", argv[0]);
        return 2;
    }
    void *context = zmq_ctx_new();
    void *socket = connect_socket(context, argv[1], TIMEOUT_MS);
    double position_s = atof(argv[3]);
    SkipOutcome outcome = socket ? skip_to_next(socket, argv[2], &position_s) : SKIP_FAILED;
    if (outcome == SKIP_DONE)
        printf("%.2f\n", position_s);
    else if (outcome == SKIP_NO_TARGET)
        puts("none");
    zmq_close(socket);
    zmq_ctx_term(context);
    return outcome == SKIP_FAILED;
}
