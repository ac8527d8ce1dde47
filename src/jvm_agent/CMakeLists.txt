find_package(JNI REQUIRED OPTIONAL_COMPONENTS JVM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(perfgap_jvm MODULE ${sources})
perfgap_in_process(perfgap_jvm)
target_link_libraries(perfgap_jvm PRIVATE perfgap_sampler JNI::JNI)
# Never unloaded, because its signal handler and thread hooks stay. Bound at once, because that handler must not
# enter the dynamic loader.
target_link_options(perfgap_jvm PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections,--no-undefined,-z,nodelete,-z,now)
set_target_properties(perfgap_jvm PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
