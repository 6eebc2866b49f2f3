# find_package(gengc) gives the targets gengc::gengc (shared), gengc::gengc_static and gengc::plugin.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/gengc-targets.cmake)
