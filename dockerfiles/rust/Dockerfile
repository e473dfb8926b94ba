# Rust projects built with cargo.
ARG BASE=debian:trixie-20261104-slim
FROM ${BASE}

# Only what the base lacks is installed, so a complete base builds with no network.
# Debian 12 has its newer Rust under other names.
RUN missing="" rust="cargo rustc"; \
    if grep -q bookworm /etc/os-release; then rust="cargo-web rustc-web"; fi; \
    for package in \
        python3 build-essential ccache $rust pkg-config ca-certificates \
        linux-perf valgrind; \
    do dpkg -s "$package" >/dev/null 2>&1 || missing="$missing $package"; done; \
    if [ -n "$missing" ]; then \
        apt-get update \
        && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $missing \
        && rm -rf /var/lib/apt/lists/*; \
    fi
