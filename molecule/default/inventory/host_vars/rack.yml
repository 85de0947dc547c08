---
# Debian's dnf and rpm under an EL 9 name: the toolkit from the dnf repository, and the source from a folder.
llama_cpp_source: {folder: /srv/upstream/probe}
llama_cpp_cache_dir: ""
