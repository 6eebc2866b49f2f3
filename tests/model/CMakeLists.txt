add_library(model OBJECT
    calls_collect.c calls_destructors.c calls_fields.c
    calls_finalizers.c calls_links.c calls_objects.c calls_options.c calls_roots.c calls_scopes.c
    calls_typed.c calls_weak_read.c calls_weak_write.c checks.c choices.c driver.c entries.c
    fixed_entropy.c model.c pattern.c pick.c reach.c suspicion.c threads.c types.c vector.c)
compile_as_test(model TRUE)

# One program, test-model, serves all of these. Run without arguments, it says how to replay a seed.
gengc_plain_test(model main.c INTERNAL LIBRARIES model ARGS calls 60)
gengc_script_test(model-scarce COMMAND test-model scarce 30 LABELS core)
gengc_script_test(model-nth COMMAND test-model nth 1)
gengc_script_test(model-short COMMAND test-model calls 8 LABELS core valgrind)

gengc_script_test(model-shared COMMAND test-model shared-calls 30)
gengc_script_test(model-shared-scarce COMMAND test-model shared-scarce 12 LABELS core)
gengc_script_test(model-shared-nth COMMAND test-model shared-nth 1 LABELS release-only)
# These take time by the square of the script's allocations, which range from 350 to 2,300 with the seed.
foreach(test model-nth model-shared-nth)
    if(TEST ${test})
        set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT GENGC_SEED=3)
    endif()
endforeach()
gengc_fuzzer(calls fuzz_calls.c INTERNAL LIBRARIES model ARGS -len_control=0 -max_len=4096)
