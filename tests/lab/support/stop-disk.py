"""Stops the file system that is mounted at the argument, and drops what it has not yet written."""

import fcntl
import os
import struct
import sys

# From the kernel's ext4.h: EXT4_IOC_SHUTDOWN, and EXT4_GOING_FLAGS_NOLOGFLUSH.
SHUT_DOWN = 0x8004587D
WITHOUT_FLUSHING = 2
LOOP_DEVICES = 7

folder = sys.argv[1]
is_on_loop_device = os.path.ismount(folder) and os.major(os.stat(folder).st_dev) == LOOP_DEVICES
if not is_on_loop_device:
    sys.exit(f"refusing to stop {folder}: only a lab host's own disk, on a loop device, may be stopped")
fcntl.ioctl(os.open(folder, os.O_RDONLY), SHUT_DOWN, struct.pack("I", WITHOUT_FLUSHING))
