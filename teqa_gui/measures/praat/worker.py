"""The Praat worker's main loop: jobs from standard input, replies to standard output."""

import os
import pickle
import traceback

from teqa_gui.measures.parent_watchdog import start_parent_watchdog

PARENT_PID_VARIABLE = "TEQA_PARENT_PID"
"""The environment variable with the client's PID. On Windows, getppid() may be a venv launcher."""


def serve_requests() -> None:
    """Run pickled jobs and reply with (value, traceback or None), until standard input closes."""
    start_parent_watchdog(int(os.environ[PARENT_PID_VARIABLE]))  # a running job does not see EOF
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Praat's console output must not corrupt the replies
    # Imported before the first job arrives.
    import parselmouth  # noqa: F401

    import teqa_gui.measures.praat.avqi_abi_jobs  # noqa: F401

    requests = os.fdopen(0, "rb")
    while requests.peek(1):  # empty once the parent has closed the pipe
        job, args, kwargs = pickle.load(requests)
        reply: tuple[object, str | None]
        try:
            reply = job(*args, **kwargs), None
        except Exception:
            reply = None, traceback.format_exc()
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


if __name__ == "__main__":
    serve_requests()
