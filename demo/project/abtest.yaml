image: c
build: make -j$ABTEST_JOBS
artifacts: [journal]
scenarios:
  append:
    run: ./journal 12000
    check: test "$(./journal 100)" = 9b47c1abce3bba6b
