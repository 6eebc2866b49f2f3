# The contract of the public header, one file a subject.
include(${CMAKE_CURRENT_SOURCE_DIR}/kinds.cmake)

function(api_test name)
    test_in_every_kind(api-${name} INTERNAL ${ARGN})
endfunction()

api_test(objects objects_test.c links_test.c stores_test.c scopes_test.c resize_test.c addresses_test.c
    LABELS core)
api_test(fields assign_test.c copy_test.c moves_test.c destructors_test.c)
api_test(typed typed_test.c typed_resize_test.c typed_features_test.c types_test.c LABELS core)
api_test(collecting collecting_test.c stepping_test.c ages_test.c thresholds_test.c options_test.c modes_test.c
    idle_test.c early_free_test.c freeze_test.c)
api_test(weak finalizers_test.c weak_sets_test.c weak_refs_test.c weak_maps_test.c ephemerons_test.c
    LABELS core)
api_test(heaps heaps_test.c handles_test.c stacks_test.c LABELS core)
api_test(errors errors_test.c misuse_test.c errno_test.c entropy_test.c limits_test.c)

if(NOT CMAKE_CROSSCOMPILING AND NOT GENGC_INSTRUMENTED)
    gengc_plain_test(api-coroutine coroutine.c)

    add_library(api-module MODULE module.c)
    compile_as_test(api-module FALSE)
    gengc_plain_test(api-unloading unloading.c LIBRARIES ${CMAKE_DL_LIBS})
    target_compile_definitions(test-api-unloading PRIVATE MODULE_PATH="$<TARGET_FILE:api-module>")
    add_dependencies(test-api-unloading api-module)
endif()
