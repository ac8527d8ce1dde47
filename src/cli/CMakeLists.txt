file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(perfgap ${sources})
target_link_libraries(perfgap PRIVATE perfgap_answers perfgap_serve CLI11::CLI11)
if(PERFGAP_STATIC)
    target_link_options(perfgap PRIVATE -static LINKER:--gc-sections)
endif()
# Not at -O0, though that would compile sooner: the linker would give its copies of std::string's functions to all.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_DEFINITIONS PERFGAP_VERSION="${PROJECT_VERSION}")
