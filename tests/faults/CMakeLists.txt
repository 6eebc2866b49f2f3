include(${PROJECT_SOURCE_DIR}/tests/api/kinds.cmake)

test_in_every_kind(faults INTERNAL collectors_test.c manualgc_test.c)
test_in_every_kind(faults-scale scale_test.c LABELS release-only)
