gengc_criterion_test(faults INTERNAL collectors_test.c manualgc_test.c LIBRARIES test_support test_heaps)
gengc_criterion_test(faults-scale scale_test.c LIBRARIES test_support test_heaps LABELS release-only)
