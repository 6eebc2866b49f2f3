gengc_require(LUA PROGRAM lua5.4 APT lua5.4)

set(transcript ${CMAKE_CURRENT_BINARY_DIR}/transcript.txt)
add_custom_command(OUTPUT ${transcript}
    COMMAND ${LUA} ${CMAKE_CURRENT_SOURCE_DIR}/record.lua 1 200 ${transcript}
    DEPENDS record.lua COMMENT "Recording what Lua's collector does" VERBATIM)
gengc_plain_test(lua replay.c ${transcript} INTERNAL ARGS ${transcript} LABELS core)
