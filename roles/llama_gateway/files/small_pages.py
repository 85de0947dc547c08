"""Become a program, with transparent huge pages turned off for it.

small_pages.py PROGRAM [ARGUMENT ...]

Each of HAProxy's buffers has room for the largest body. With huge pages, a tiny request would fill megabytes of it.
"""

import ctypes
import os
import sys

PR_SET_THP_DISABLE = 41

if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    os.execv(sys.argv[1], sys.argv[1:])
