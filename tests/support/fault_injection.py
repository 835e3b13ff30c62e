"""Inject faults into the daemon's processes through a `sitecustomize` module on PYTHONPATH."""

import os
import textwrap

from highlightd.service.worker.process import WORKER_MODULE

# Makes the worker segfault, hang or raise on a recording whose name contains "crash", "hang" or "bug".
FAULTY_DECODER_CODE = """
    import ctypes, time
    from highlightd.sources import recording

    original_open_recording = recording.open_recording

    def open_recording(path, **options):
        if "crash" in path.name:
            ctypes.string_at(0)
        if "hang" in path.name:
            path.with_suffix(".reached").touch()
            time.sleep(3600)
        if "bug" in path.name:
            raise IndexError("a bug in the decoder")
        return original_open_recording(path, **options)

    recording.open_recording = open_recording
"""

# Makes the supervisor publish a sequence gap instead of each marker.
LOST_MARKER_MESSAGES_CODE = """
    from highlightd.protocol import MarkerChanged
    from highlightd.service.rpc.server import RpcServer

    original_publish_message = RpcServer.publish_message

    def publish_message(server, message):
        if isinstance(message, MarkerChanged):
            server.publish_sequence_gap()
        else:
            original_publish_message(server, message)

    RpcServer.publish_message = publish_message
"""


def inject_faults(directory, *, worker="", supervisor=""):
    """Return environment variables that make each process execute the code given for it at start-up."""
    module_directory = directory / "fault_injection"
    module_directory.mkdir(exist_ok=True)
    (module_directory / "sitecustomize.py").write_text(
        "import sys\n"
        f"if {WORKER_MODULE!r} in sys.orig_argv: exec({textwrap.dedent(worker)!r})\n"
        f"if 'serve' in sys.orig_argv: exec({textwrap.dedent(supervisor)!r})\n"
    )
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(module_directory), os.environ.get("PYTHONPATH")]))
    }
