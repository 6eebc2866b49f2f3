gengc_criterion_test(options accepted.c refused.c numbers.c format.c INTERNAL LABELS core)
gengc_criterion_test(options-machine machine_memory.c INTERNAL LABELS core)
target_link_options(test-options-machine PRIVATE LINKER:--wrap=open,--wrap=read)
gengc_criterion_test(options-manual manual.c INTERNAL)
target_compile_definitions(test-options-manual PRIVATE MANUAL="${PROJECT_SOURCE_DIR}/docs/options.md")

gengc_fuzzer(options ../fuzz/options.c INTERNAL
    ARGS -dict=${PROJECT_SOURCE_DIR}/tests/fuzz/options.dict -max_len=512)
