"""The cooling governor. It runs on the host, with the standard library and nvidia-ml-py alone."""
