/* require("work") gives the function work_add. */
#include "work.h"

#include <lauxlib.h>

static int add(lua_State *lua) {
    lua_pushinteger(lua, work_add((long)luaL_checkinteger(lua, 1)));
    return 1;
}

int luaopen_work(lua_State *lua) {
    lua_pushcfunction(lua, add);
    return 1;
}
