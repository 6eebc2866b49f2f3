# These tests build the library for themselves, as a user would: from a copy of the sources, in a temporary folder.
gengc_require(ABIDIFF_PROGRAM PROGRAM abidiff APT abigail-tools)
gengc_require(FILE_PROGRAM PROGRAM file APT file)
gengc_require(GIT_PROGRAM PROGRAM git APT git)
gengc_require(PKG_CONFIG_EXECUTABLE PROGRAM pkg-config APT pkgconf)
gengc_require(SHLIBDEPS_PROGRAM PROGRAM dpkg-shlibdeps APT dpkg-dev)
gengc_require(GDB PROGRAM gdb APT gdb)
gengc_require(LINTIAN_PROGRAM PROGRAM lintian APT lintian)
gengc_require(MAN_PROGRAM PROGRAM man APT man-db)
gengc_require(LUA_PROGRAM PROGRAM lua5.4 APT lua5.4)
gengc_require(REDIS_SERVER_PROGRAM PROGRAM redis-server APT redis-server)

foreach(script abi installed no-jemalloc shared-jemalloc subproject)
    gengc_script_test(packaging-${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}
        LABELS release-only TIMEOUT 300)
endforeach()

# The scripts build these. Here they get the project's warnings and a place in compile_commands.json.
add_library(packaging-hosts OBJECT hosts/app.c hosts/fork.c hosts/plugin_host.c emulated_exec.c
    plugin/work.c plugin/redis_module.c plugin/reloading_host.c)
compile_as_test(packaging-hosts FALSE)
if(NOT CMAKE_CROSSCOMPILING)
    gengc_require(LUA MODULE lua5.4 APT liblua5.4-dev)
    target_sources(packaging-hosts PRIVATE plugin/lua_module.c)
    target_link_libraries(packaging-hosts PRIVATE PkgConfig::LUA)
endif()
