perfgap_library(changes perfgap_base perfgap_os perfgap_profile)
target_link_libraries(perfgap_changes PRIVATE nlohmann_json::nlohmann_json)

# The script that parses Ruby files is compiled in.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ruby/outline.rb)
file(READ ruby/outline.rb script)
file(CONFIGURE OUTPUT outline_script.inc CONTENT "R\"script(@script@)script\"\n" @ONLY)
target_include_directories(perfgap_changes PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
