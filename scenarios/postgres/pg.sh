#!/bin/sh
# One arm's server and clients: pg.sh create|start|start-pgbench|turns|pgbench|psql|plan|waits|stop
# and for the workloads of a review: pg.sh create-for-workloads|workload|workload-plan|workload-waits|answer
set -eu

unset PGHOSTADDR PGSERVICE PGOPTIONS PGCLIENTENCODING
export PGHOST="$ABTEST_STATE" PGPORT=5432 PGUSER=postgres PGDATABASE=postgres LC_ALL=C
data=$ABTEST_STATE/data

# Set $run to what pins a command to the cores in $1. The arm as a whole is pinned already.
pinned() {
    run=
    if [ "$1" != "$ABTEST_CPUS" ] && command -v taskset >/dev/null; then run="taskset -c $1"; fi
}

as_server() {
    cpus=$ABTEST_SERVER_CPUS
    # On one core, many clients' backends would hardly ever meet at a lock. Their client needs little.
    if [ -n "${ABTEST_PARAM_WORKLOAD:-}" ] && [ "${ABTEST_PARAM_CLIENTS:-1}" -gt 1 ] && [ "$cpus" = "${cpus#*,}" ]; then
        cpus=$ABTEST_CPUS
    fi
    pinned "$cpus"
    if [ "$(id -u)" = 0 ]; then
        # PostgreSQL refuses to run as root. nobody must still reach an arm below root's home.
        run="$run setpriv --reuid=65534 --regid=65534 --clear-groups --securebits=+no_setuid_fixup"
        run="$run --inh-caps=+dac_override --ambient-caps=+dac_override"
    fi
    $run "$@"
}

sql() {
    pinned "$ABTEST_CLIENT_CPUS"
    $run "$PG_BIN/psql" --no-psqlrc --quiet --set=ON_ERROR_STOP=1 --pset=footer=off "$@"
}

start() {
    as_server "$PG_BIN/postgres" -D "$data" -k "$ABTEST_STATE" >"$ABTEST_STATE/log" 2>&1 &
    # pg_ctl would look only every 100 ms, in every trial.
    until grep -qs '^ready' "$data/postmaster.pid"; do
        if ! kill -0 $! 2>/dev/null || grep -qs '^State:.*Z' "/proc/$!/status"; then cat "$ABTEST_STATE/log"; exit 1; fi
        sleep 0.01
    done
}

stop() {
    [ -f "$data/postmaster.pid" ] || return 0
    read -r pid <"$data/postmaster.pid"
    kill -"$1" "$pid" 2>/dev/null || return 0
    while [ -S "$ABTEST_STATE/.s.PGSQL.5432" ] && is_running; do sleep 0.01; done
}

# A server that has crashed leaves its files, and stays a zombie until it is reaped.
is_running() {
    [ -f "$data/postmaster.pid" ] && kill -0 "$pid" 2>/dev/null && ! grep -qs '^State:.*Z' "/proc/$pid/status"
}

require_a_script() {
    [ -n "$ABTEST_PARAM_SCRIPT$ABTEST_PARAM_BUILTIN${ABTEST_PARAM_QUERY:-}" ] || {
        echo "Nothing to run: give --scenario my.sql, or --scenario psql --set query=..."
        exit 1
    }
}

create() {
    # Checksums are on by default from 18, which also reads through worker processes. Ends of two versions must be alike.
    as_server "$PG_BIN/initdb" -D "$data" --username=postgres --auth=trust --no-sync --no-locale -E UTF8 \
        --data-checksums >/dev/null
    if grep -q io_method "$data/postgresql.conf"; then echo "io_method = sync" >>"$data/postgresql.conf"; fi
    # No waits for the disk, and no background work in an arm that should be idle.
    cat >>"$data/postgresql.conf" <<CONF
listen_addresses = ''
dynamic_shared_memory_type = mmap
fsync = off
autovacuum = off
bgwriter_lru_maxpages = 0
checkpoint_timeout = 1h
max_wal_size = 8GB
wal_init_zero = off
jit = off
CONF
    printf '%s\n' "$@" "$ABTEST_PARAM_SETTINGS" | tr ';' '\n' >>"$data/postgresql.conf"
    # pgbench, unlike psql, takes a byte order mark for SQL.
    for part in script setup; do
        case $part in script) name=$ABTEST_PARAM_SCRIPT ;; setup) name=$ABTEST_PARAM_SETUP ;; esac
        [ -z "$name" ] || sed "1s/^$(printf '\357\273\277')//" "$ABTEST_FILES/$name" >"$ABTEST_STATE/$part.sql"
    done
    [ -n "$ABTEST_PARAM_SCRIPT" ] || [ -z "$ABTEST_PARAM_BUILTIN" ] ||
        "$PG_BIN/pgbench" --show-script="$ABTEST_PARAM_BUILTIN" 2>"$ABTEST_STATE/script.sql"
    start
    [ -z "$ABTEST_PARAM_SCALE" ] || "$PG_BIN/pgbench" --initialize --quiet --scale="$ABTEST_PARAM_SCALE"
    [ -z "$ABTEST_PARAM_SETUP" ] || sql --file="$ABTEST_STATE/setup.sql"
    stop INT
    while is_running; do sleep 0.01; done
}

pgbench() {
    pinned "$ABTEST_CLIENT_CPUS"
    $run "$PG_BIN/pgbench" --no-vacuum ${ABTEST_PARAM_SCALE:+--scale="$ABTEST_PARAM_SCALE"} \
        --protocol="$ABTEST_PARAM_PROTOCOL" "$@"
}

# A machine's noise cancels only between runs that are close in time, and starting pgbench and a cold
# backend takes longer than a short run. So one client stays, and waits at a pipe between its runs.
keep_client() {
    mkfifo "$ABTEST_STATE/go" "$ABTEST_STATE/tps"
    cat - "$ABTEST_STATE/script.sql" >"$ABTEST_STATE/bursts.sql" <<SCRIPT
\if :abtest_left = 0
SELECT extract(epoch FROM clock_timestamp())::float8 AS abtest_end \gset
\set abtest_tps $ABTEST_PARAM_TRANSACTIONS / (:abtest_end - :abtest_start)
${ABTEST_PARAM_RESET:+${ABTEST_PARAM_RESET%;};}
\shell echo :abtest_tps >"\$ABTEST_STATE/tps"; read _ <"\$ABTEST_STATE/go"
SELECT extract(epoch FROM clock_timestamp())::float8 AS abtest_start \gset
\set abtest_left $ABTEST_PARAM_TRANSACTIONS
\endif
\set abtest_left :abtest_left - 1
SCRIPT
    {
        pgbench --file="$ABTEST_STATE/bursts.sql" -Dabtest_left=0 -Dabtest_start=0 --transactions=2000000000 || true
        while echo failed >"$ABTEST_STATE/tps"; do read -r _ <"$ABTEST_STATE/go"; done
    } >"$ABTEST_STATE/client.log" 2>&1 &
    await_client
}

await_client() {
    read -r tps <"$ABTEST_STATE/tps"
    [ "$tps" != failed ] || { cat "$ABTEST_STATE/client.log" "$ABTEST_STATE/log" >&2; exit 1; }
}

reset() {
    [ -z "$ABTEST_PARAM_RESET" ] || printf '%s\n' "$ABTEST_PARAM_RESET" | sql >/dev/null
}

pgbench_run() {
    if [ -p "$ABTEST_STATE/go" ]; then
        echo >"$ABTEST_STATE/go"
        await_client
        echo "tps = $tps"
    else
        jobs=1 rest=$ABTEST_CLIENT_CPUS
        while [ "$rest" != "${rest#*,}" ]; do jobs=$((jobs + 1)) rest=${rest#*,}; done
        reset
        pgbench --file="$ABTEST_STATE/script.sql" --client="$ABTEST_PARAM_CLIENTS" --jobs=$jobs \
            --transactions="$ABTEST_PARAM_TRANSACTIONS" ${ABTEST_PARAM_RATE:+--rate="$ABTEST_PARAM_RATE"} \
            ${ABTEST_LATENCIES:+--log --log-prefix="$ABTEST_STATE/latencies"} || return
        [ -z "${ABTEST_LATENCIES:-}" ] || print_latencies
    fi
}

# At a fixed rate, pgbench's log counts from when a transaction was due. One that has failed counts as taking an hour.
print_latencies() {
    awk '{ counts[$3 ~ /^[0-9]/ ? $3 : 3.6e9]++ }
         END { printf "latencies_us ="; for (each in counts) printf " %s:%d", each, counts[each]; print "" }' \
        "$ABTEST_STATE"/latencies.*
    rm "$ABTEST_STATE"/latencies.*
}

# One client and one statement, with none of pgbench's commands or variables in it.
takes_short_turns() {
    [ "$ABTEST_PARAM_CLIENTS $ABTEST_PARAM_PROTOCOL" = "1 simple" ] && [ "$ABTEST_PARAM_TIMED" != 0 ] &&
        [ -z "${ABTEST_PARAM_RATE:-}" ] &&
        ! tr -d ' \t\r\n' <"$ABTEST_STATE/script.sql" | grep -Eq '\\|(^|[^:]):[A-Za-z_]|;.'
}

psql_run() {
    reset
    if [ -n "$ABTEST_PARAM_QUERY" ]; then
        sql --command="$ABTEST_PARAM_QUERY"
    else
        sql --file="$ABTEST_STATE/script.sql"
    fi
}

python() {
    pinned "$ABTEST_CLIENT_CPUS"
    program=$1
    shift
    $run python3 -E -S -B "$ABTEST_FILES/postgres/$program" "$@"
}

# Of what auto_explain has printed: each different plan once, without its estimates.
only_plans() {
    awk 'function finish() { if (plan != "" && !seen[plan]++) printf "%s\n", plan; plan = ""; inside = 0 }
         inside && !/^ |^(Sub|Init)Plan|^CTE/ { finish() }
         /\(cost=/ { inside = 1 }
         inside { sub(/ +\(cost=.*/, ""); plan = plan $0 "\n" }
         END { finish() }' | sed -n 1,200p
}

case $1 in
create) require_a_script; create ;;
create-for-workloads) create "wal_level = logical" ;;
workload) python repeat.py ;;
workload-plan) python repeat.py plan | only_plans ;;
workload-waits) python waits.py workload ;;
answer) python answers.py ;;
waits) python waits.py turns ;;
plan)
    export PGOPTIONS="-c session_preload_libraries=auto_explain -c auto_explain.log_min_duration=0"
    PGOPTIONS="$PGOPTIONS -c auto_explain.log_level=warning"
    if [ "${2:-}" = psql ]; then psql_run; else pgbench --file="$ABTEST_STATE/script.sql" --transactions=1 --random-seed=1; fi \
        2>&1 >/dev/null | only_plans
    ;;
start) start ;;
start-pgbench)
    start
    # A client that stays gives neither a fixed rate nor latencies.
    if [ "$ABTEST_PARAM_CLIENTS${ABTEST_PARAM_RATE:+ throttled}${ABTEST_LATENCIES:+ logged}" = 1 ] && ! takes_short_turns; then
        keep_client
    fi
    ;;
turns)
    if takes_short_turns; then
        pinned "$ABTEST_CLIENT_CPUS"
        exec $run python3 -E -S -B "$ABTEST_FILES/postgres/turns.py" "$ABTEST_STATE/script.sql"
    fi
    while read -r _; do
        if [ -p "$ABTEST_STATE/go" ]; then
            pgbench_run </dev/null
        else
            printed=$(pgbench_run </dev/null)
            printf '%s' "$printed" | tr '\n' '\r'
            echo
        fi
    done
    ;;
stop) stop QUIT ;;
psql) psql_run ;;
pgbench) pgbench_run ;;
esac
