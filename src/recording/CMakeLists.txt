# The one link between the agents and the offline code, so it consists of headers alone.
add_library(perfgap_recording INTERFACE)
target_include_directories(perfgap_recording INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(perfgap_recording INTERFACE tsl::robin_map)
