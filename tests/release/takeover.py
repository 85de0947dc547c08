"""What the scenario `release` looks at on each host that today's code has taken over."""

# Written as the release's last run ended. It holds the servers' command lines.
HANDOVER = "/var/log/rig-handover"
# Where a compile, a download, a package or a measurement would leave a file.
_COSTLY = (
    "/opt/gpufleet/llama.cpp/builds /var/cache/gpufleet /var/lib/gpufleet/models /var/lib/gpufleet/tuning "
    "/var/lib/dpkg/status"
)


def costly_work(host):
    """Other scenarios may write to the ccache, which they share. A compile here would leave a build too."""
    places = f"$(ls -d {_COSTLY} 2>/dev/null)"
    return host.sh(f"find {places} -type f -newer {HANDOVER} ! -name '*.lock' ! -path '*/ccache/*'")
