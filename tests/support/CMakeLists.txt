# These link no build of gengc themselves, so that each test can choose one.
add_library(test_support OBJECT EXCLUDE_FROM_ALL graphs.c process.c)
add_library(test_heaps OBJECT EXCLUDE_FROM_ALL heap_test.c)
target_link_libraries(test_heaps PRIVATE PkgConfig::CRITERION)
foreach(target test_support test_heaps)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    gengc_warnings(${target})
endforeach()
