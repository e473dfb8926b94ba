# PostgreSQL 15 and later. docs/postgres.md says what can be set.
fits: [src/backend/postmaster/postmaster.c]
image: postgres
build: |
  set -e
  if [ ! -f config.status ] || [ -n "$(find src/template -newer config.status)" ]; then
    [ ! -f config.status ] || make -s clean
    answers=$ABTEST_CACHE/configure-$(cat configure src/template/* | cksum | tr ' ' -)
    rm -f config.cache
    [ ! -f "$answers" ] || cp "$answers" config.cache
    eval "./configure -q -C --prefix=\"\$PWD/installed\" --enable-depend \
      --without-icu --without-readline --without-zlib $CONFIGURE_FLAGS"
    cp config.cache "$answers"
  fi
  rm -rf installed
  make -s -j"$ABTEST_JOBS" install
  # A module that does not build matters only to a workload that needs it, and that workload then fails.
  make -s -k -j"$ABTEST_JOBS" -C contrib install || true
  for module in $CONTRIB; do
    case $module in */*) ;; *) module=contrib/$module ;; esac
    make -s -j"$ABTEST_JOBS" -C "$module" install
  done
artifacts: [installed/bin, installed/lib, installed/share]
incremental: true
env:
  CONFIGURE_FLAGS: ""
  CONTRIB: ""
  PG_BIN: $PWD/installed/bin
files: [postgres/]
params:
  settings: ""
scripts:
  .sql: pgbench
  .psql: psql
  .pgsql: workload

scenarios:
  pgbench:
    description: your own pgbench script; or give its path as --scenario my.sql
    template: sh "$ABTEST_FILES/postgres/pg.sh" create
    setup: sh "$ABTEST_FILES/postgres/pg.sh" start-pgbench
    run: exec sh "$ABTEST_FILES/postgres/pg.sh" turns
    resident: true
    cores: 1  # a client and its backend take turns, and are timed best on one core
    plan: sh "$ABTEST_FILES/postgres/pg.sh" plan
    waits: sh "$ABTEST_FILES/postgres/pg.sh" waits
    teardown: sh "$ABTEST_FILES/postgres/pg.sh" stop
    params:
      script: ""
      builtin: ""
      setup: ""
      scale: ""
      reset: ""
      clients: 1
      transactions: 100
      rate: ""
      protocol: simple
      timed: 6
      untimed: 3
    metric: {regex: '^tps = ([\d.]+)', unit: tps, better: higher}

  psql:
    description: a query or script, and the last number that it prints; or --scenario my.psql
    extends: pgbench
    setup: sh "$ABTEST_FILES/postgres/pg.sh" start
    run: set -- psql; . "$ABTEST_FILES/postgres/pg.sh"
    plan: sh "$ABTEST_FILES/postgres/pg.sh" plan psql
    params: {query: ""}
    metric:
      name: last number
      better: lower
      # Not part of a name, a time of day, or psql's "(1 row)".
      regex: '(?<![\w.:(-])(-?\d++(?:\.\d++)?+(?:e[-+]?\d++)?+)(?![:)]| rows?\))'

  workload:
    description: one of the workloads that `abtest review` chooses from; or --scenario my.pgsql
    extends: pgbench
    template: sh "$ABTEST_FILES/postgres/pg.sh" create-for-workloads
    reuse_template: true  # it is an empty cluster
    setup: sh "$ABTEST_FILES/postgres/pg.sh" start
    run: exec sh "$ABTEST_FILES/postgres/pg.sh" workload
    resident: true
    plan: sh "$ABTEST_FILES/postgres/pg.sh" workload-plan
    waits: sh "$ABTEST_FILES/postgres/pg.sh" workload-waits
    workloads: sh "$ABTEST_FILES/postgres/pg.sh" answer
    tests: [src/test/regress/sql, src/test/regress/data, contrib/*/sql, contrib/*/data, src/pl/plpgsql/src/sql]
    timeout: 20
    compare_output: false
    params:
      workload: ""
      rows: ""
      width: ""
      nulls: ""
      length: ""
      escapes: ""
      distinct: ""
      partitions: ""
      items: ""
      clients: ""
      transactions: ""
      statements: ""
      over_many_rows: ""
      literal: ""
      longer: ""
      sql: ""
    metric: {name: time, regex: '^time = ([\d.]+) ms', unit: ms, better: lower, exact: false}

  wal_insert:
    description: insert 100 rows a transaction into a table of one int4
    extends: pgbench
    reuse_template: true
    params:
      script: postgres/wal_insert.sql
      setup: postgres/wal_insert.setup.sql
      reset: TRUNCATE numbers
      transactions: 100

  planner_join:
    description: EXPLAIN a seven-way self-join with an EXISTS subquery
    extends: pgbench
    reuse_template: true  # its table is too small for ANALYZE to sample
    params:
      script: postgres/planner_join.sql
      setup: postgres/planner_join.setup.sql
      transactions: 2
      timed: 1
      untimed: 0

  alloc_churn:
    description: build and free many small values, timed by the server
    extends: psql
    reuse_template: true
    params: {script: postgres/alloc_churn.psql}
    metric: {name: time, regex: '^ *([\d.]+)$', unit: ms}

  select_only:
    description: pgbench's select-only load
    extends: pgbench
    params: {builtin: select-only, scale: 1, transactions: 300}

  tpcb_like:
    description: pgbench's TPC-B-like load
    extends: pgbench
    params:
      builtin: tpcb-like
      scale: 1
      reset: TRUNCATE pgbench_history
      transactions: 50

  many_readers:
    description: clients that stay connected, and read rows of one table
    extends: workload
    workloads: ""
    cores: 4
    params: {workload: many_readers, clients: [1, 4, 16]}

  hot_rows:
    description: such clients update the same two rows
    extends: many_readers
    params: {workload: hot_rows}

  wal_contention:
    description: such clients insert small records into the WAL
    extends: many_readers
    params: {workload: wal_contention}

  relation_extension:
    description: such clients add pages to one table
    extends: many_readers
    params: {workload: relation_extension}

  many_locks:
    description: such clients lock all partitions of a table
    extends: many_readers
    params: {workload: many_locks}

  synced_commits:
    description: such clients commit small transactions, with fsync on
    extends: many_readers
    params: {workload: synced_commits}

  evicted_buffers:
    description: scan a table of which no page is in shared buffers
    extends: workload
    workloads: ""
    params: {workload: evicted_buffers}
