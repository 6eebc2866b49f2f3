# find_package(gengc) gives the targets gengc::gengc (shared) and gengc::gengc_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/gengc-targets.cmake)
