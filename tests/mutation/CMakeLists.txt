# The check itself takes minutes and is run by hand: tests/mutation/run. This keeps its table up to date.
gengc_script_test(mutations-apply COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run --check)
