# White-box tests, one file a subject.
add_library(stepped_heap OBJECT EXCLUDE_FROM_ALL stepped_heap.c)
compile_as_test(stepped_heap TRUE PkgConfig::CRITERION)

gengc_criterion_test(internal-parts INTERNAL policy_test.c table_test.c link_set_test.c pointers_test.c siphash_test.c
    LABELS core)
gengc_criterion_test(internal-rules INTERNAL barriers_test.c rules_test.c counts_test.c progress_test.c
    suspects_test.c verifier_test.c LIBRARIES stepped_heap LABELS core)
gengc_criterion_test(internal-overflow INTERNAL overflow_test.c LIBRARIES stepped_heap LABELS core valgrind)
