# perfgap_in_process(TARGET) sets how code is compiled that runs inside the profiled program. It is optimised in every
# build: it runs in a signal handler, and the start of each thread relies on a tail call to leave no frame behind.
function(perfgap_in_process target)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
    target_compile_options(${target} PRIVATE -O2 -fno-exceptions -ffunction-sections -fdata-sections)
    # Line tables let a test check each call that a handler can make.
    if(PERFGAP_TESTS AND NOT PERFGAP_ONLY_AGENTS)
        target_compile_options(${target} PRIVATE -g1)
    endif()
endfunction()

# perfgap_agent(TARGET) makes a module an agent, which exports what exports.map in the current folder lists. It is never
# unloaded, because its signal handler and thread hooks stay.
function(perfgap_agent target)
    perfgap_in_process(${target})
    target_link_libraries(${target} PRIVATE perfgap_sampler)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
        LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections,--no-undefined,-z,nodelete)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(perfgap_sampler STATIC ${sources})
perfgap_in_process(perfgap_sampler)
target_link_libraries(perfgap_sampler PUBLIC perfgap_recording Threads::Threads ${CMAKE_DL_LIBS})
# Bound at once: a signal handler must not enter the loader, and a replaced function must reach the original.
target_link_options(perfgap_sampler INTERFACE LINKER:-z,now)
