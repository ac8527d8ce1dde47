# The one link between the agents and the offline code, so it depends on nothing.
add_library(perfgap_recording INTERFACE)
target_include_directories(perfgap_recording INTERFACE ${PROJECT_SOURCE_DIR}/src)
