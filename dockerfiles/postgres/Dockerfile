# PostgreSQL 15 and later, built with configure or meson.
ARG BASE=debian:trixie-20261104-slim
FROM ${BASE}

# Only what the base lacks is installed, so a complete base builds with no network.
RUN missing=""; \
    for package in \
        python3 build-essential ccache bison flex perl pkg-config meson ninja-build \
        libreadline-dev zlib1g-dev libicu-dev lld linux-perf valgrind; \
    do dpkg -s "$package" >/dev/null 2>&1 || missing="$missing $package"; done; \
    if [ -n "$missing" ]; then \
        apt-get update \
        && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $missing \
        && rm -rf /var/lib/apt/lists/*; \
    fi
