-- Runs random programs on Lua's own collector and writes a transcript, which replay.c repeats on gengc.
--
--     lua5.4 record.lua FIRST_SEED COUNT FILE
--
-- A line is a word and up to three numbers. Objects go by number, and 0 is the root, or no object.
--
--     program SEED, end                 a fresh heap
--     plain|set|ref|map|ephemerons ID   a new object; a ref's target follows
--     link|unlink PARENT CHILD          a strong link, or membership of a set
--     put CONTAINER KEY VALUE           a map's key is any number, an ephemeron's is an object
--     arm ID
--     collect ... collected             a full collection, with the finalizers that it ran
--     finalize ID ... finalized         one finalizer, with what it did and saw
--     objects COUNT, alive ID           what has not been reclaimed
--     count CONTAINER N, holds CONTAINER KEY VALUE
--     done COUNT                        the last line

local first_seed, program_count = math.tointeger(arg[1]), math.tointeger(arg[2])
assert(first_seed and program_count and arg[3], "usage: lua5.4 record.lua FIRST_SEED COUNT FILE")
local transcript <close> = assert(io.open(arg[3], "w"))

local ROUNDS = 8

-- A weak key goes only when its object is reclaimed, so this also tells what is alive.
local ids = setmetatable({}, {__mode = "k"})
local kinds, root, pinned, winding_down

local function say(...)
    assert(transcript:write(table.concat({...}, " "), "\n"))
end

local function one_in(odds)
    return math.random(odds) == 1
end

-- In order of creation, because the order of pairs() follows addresses.
local function existing(kind)
    local found = {}
    for object, id in pairs(ids) do
        if kind == nil or kinds[id] == kind then
            found[#found + 1] = object
        end
    end
    table.sort(found, function(left, right) return ids[left] < ids[right] end)
    return found
end

-- Nothing is collected between the explicit collections, so any object that is left may be used.
local function pick(kind)
    local found = existing(kind)
    return found[1] and found[math.random(#found)]
end

local function id_of(object)
    return ids[object] or 0
end

local function create(kind, weakness, ...)
    local object = setmetatable({}, weakness and {__mode = weakness})
    kinds[#kinds + 1] = kind
    ids[object] = #kinds
    say(kind, #kinds, ...)
    return object
end

local function link(parent, child)
    parent[#parent + 1] = child
    say("link", id_of(parent), ids[child])
end

local function unlink(parent)
    if #parent > 0 then
        say("unlink", id_of(parent), ids[table.remove(parent, math.random(#parent))])
    end
end

-- Containers of weak values stay reachable, because the collectors differ on purpose over dead ones. If a
-- finalizer's object reaches both such a container and a value in it, Lua keeps the entry. gengc clears it,
-- so that no weak value ever leads to an object whose finalizer has run.
local function create_pinned(kind, ...)
    local container = create(kind, "v", ...)
    link(pinned, container)
    return container
end

local function report_entries(container)
    local entries = {}
    for key, value in pairs(container) do
        entries[#entries + 1] = {ids[key] or key, ids[value]}
    end
    table.sort(entries, function(left, right) return left[1] < right[1] end)
    say("count", ids[container], #entries)
    for _, entry in ipairs(entries) do
        say("holds", ids[container], entry[1], entry[2])
    end
end

local function report_heap()
    local objects = existing()
    say("objects", #objects)
    for _, object in ipairs(objects) do
        say("alive", ids[object])
        if kinds[ids[object]] ~= "plain" and object ~= pinned then
            report_entries(object)
        end
    end
end

local finalizable = {}

-- Finalizers are never cleared: Lua cannot unmark an object, and would keep it for one more collection.
local function arm(object)
    setmetatable(object, finalizable)
    say("arm", ids[object])
end

local function put(container, key, value)
    container[key] = value
    say("put", ids[container], ids[key] or key, id_of(value))
end

local changes = {}

local function add_change(weight, change)
    for _ = 1, weight do
        changes[#changes + 1] = change
    end
end

-- Each change is given an object of any kind, and a plain one.
add_change(8, function(_, plain)
    local object = create("plain")
    if one_in(2) then arm(object) end
    if not one_in(3) then link(one_in(4) and root or plain, object) end
end)
add_change(4, function(any, plain) link(one_in(6) and root or plain, any) end)
add_change(5, function(_, plain) unlink(one_in(3) and root or plain) end)
add_change(2, function(_, plain) arm(plain) end)
add_change(1, function(any)
    create_pinned("ref", ids[any])[1] = any
end)
add_change(2, function(any)
    put(pick("map") or create_pinned("map"), math.random(12), not one_in(6) and any or nil)
end)
add_change(2, function(any)
    local set, id = pick("set") or create_pinned("set"), ids[any]
    say(set[id] and "unlink" or "link", ids[set], id)
    set[id] = not set[id] and any or nil
end)
add_change(1, function(_, plain) link(one_in(2) and root or plain, create("ephemerons", "k")) end)
add_change(6, function(any)
    local container = pick("ephemerons")
    if container then put(container, any, not one_in(8) and pick() or nil) end
end)

local function change_heap(count, favourite)
    for _ = 1, count do
        local any = one_in(2) and favourite or pick()
        changes[math.random(#changes)](any, one_in(2) and favourite or pick("plain"))
    end
end

function finalizable.__gc(object)
    say("finalize", ids[object])
    if one_in(4) then report_heap() end
    if not winding_down then
        if one_in(4) then link(one_in(2) and root or pick("plain"), object) end
        if one_in(4) then arm(object) end
        change_heap(math.random(0, 2), object)
    end
    say("finalized")
end

-- No function on the stack has an object in a variable during the collection.
local function collect()
    say("collect")
    collectgarbage("collect")
    say("collected")
    report_heap()
end

local function start(seed)
    math.randomseed(seed)
    say("program", seed)
    kinds, root, winding_down = {}, {}, false
    pinned = create("plain")
    say("link", 0, ids[pinned])
    -- Changes do not take it for a plain object, so they never remove its links.
    kinds[ids[pinned]] = "pins"
    link(root, create("plain"))
end

local function run(seed)
    start(seed)
    for _ = 1, ROUNDS do
        create("plain")
        change_heap(math.random(0, 40))
        collect()
    end
    winding_down = true
    while #root > 0 do
        unlink(root)
    end
    collect()
    say("unlink", 0, ids[pinned])
    pinned = nil
    collect()
    assert(next(ids) == nil, "an object outlived its program")
    say("end")
end

-- Lua turns an error in a finalizer into a warning.
warn("@on")
collectgarbage("incremental")
collectgarbage("stop")
for seed = first_seed, first_seed + program_count - 1 do
    run(seed)
end
say("done", program_count)
