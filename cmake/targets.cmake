# Settings for everything that runs outside the profiled process. The agents do not link this.
add_library(perfgap_offline INTERFACE)
target_include_directories(perfgap_offline INTERFACE ${PROJECT_SOURCE_DIR}/src)
if(PERFGAP_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(perfgap_offline INTERFACE ${sanitizers} -D_GLIBCXX_ASSERTIONS)
    target_link_options(perfgap_offline INTERFACE ${sanitizers})
endif()

# perfgap_library(NAME DEPENDENCY...) makes the target perfgap_NAME from the sources below the current folder.
function(perfgap_library name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
    add_library(perfgap_${name} STATIC ${sources})
    target_link_libraries(perfgap_${name} PUBLIC perfgap_offline ${ARGN})
endfunction()
