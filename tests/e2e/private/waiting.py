"""Waiting for an event. The deadline only ends a test that hangs."""

import time


def wait_for(event):
    deadline = time.monotonic() + 120
    while not event():
        assert time.monotonic() < deadline
        time.sleep(0.01)
